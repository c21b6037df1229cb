#include "core/base/lapack.h"

#include <pthread.h>

/* Written once, under `once`. */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static lapack_functions functions;
static fault failure;

static void load(void) {
    /* OpenBLAS goes first, so that LAPACKE calls it and no other LAPACK. */
    if (!shared_library_load("libopenblas.so.0", &failure)) return;
    if (!shared_library_load("liblapacke.so.3", &failure)) return;
#define LAPACK_FIND(name) SHARED_FIND(functions, name, &failure);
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
