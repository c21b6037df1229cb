#include "core/language/type.h"

#include <stdio.h>

type_name name_of_type(type t) {
    static const char *const bases[] = {"void", "int", "real", "vector", "row_vector", "matrix"};
    type_name name;
    if (t.arrays) {
        snprintf(name.text, sizeof name.text, "array[%.*s] %s", t.arrays - 1, ",,,,,,,,",
                 bases[t.base]);
    } else {
        snprintf(name.text, sizeof name.text, "%s", bases[t.base]);
    }
    return name;
}
