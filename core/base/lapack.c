#include "core/base/lapack.h"

#include <dlfcn.h>
#include <pthread.h>

/* Written once, under `once`. */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static lapack_functions functions;
static fault failure;

static void *find(void *const libraries[2], const char *name) {
    void *found = dlsym(libraries[0], name);
    if (!found) found = dlsym(libraries[1], name);
    if (!found) fault_raise(&failure, FAULT_FAILED, "missing_library", "LAPACK lacks %s", name);
    return found;
}

static void load(void) {
    /* OpenBLAS goes first, and is global, so that LAPACKE calls it and no other LAPACK. */
    void *libraries[2] = {dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_GLOBAL)};
    if (libraries[0]) libraries[1] = dlopen("liblapacke.so.3", RTLD_LAZY);
    if (!libraries[1]) {
        fault_raise(&failure, FAULT_FAILED, "missing_library",
                    "this job needs OpenBLAS and LAPACKE: %s", dlerror());
        return;
    }
#define LAPACK_FIND(name) functions.name = (__typeof__(functions.name))find(libraries, #name);
    LAPACK_FUNCTIONS(LAPACK_FIND)
    if (!failure.kind) functions.openblas_set_num_threads(1);
}

bool lapack_load(fault *f) {
    pthread_once(&once, load);
    if (failure.kind) *f = failure;
    return !failure.kind;
}

const lapack_functions *lapack(void) {
    return &functions;
}
