#include "core/base/shared_library.h"

#include <dlfcn.h>

static bool fault_missing(fault *f) {
    return fault_raise(f, FAULT_FAILED, "missing_library", "a library is not installed: %s",
                       dlerror());
}

bool shared_library_load(const char *file, fault *f) {
    return dlopen(file, RTLD_LAZY | RTLD_GLOBAL) || fault_missing(f);
}

void *shared_library_find(const char *function, fault *f) {
    void *found = dlsym(RTLD_DEFAULT, function);
    if (!found) fault_missing(f);
    return found;
}
