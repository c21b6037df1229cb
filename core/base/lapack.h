/* lapack.h: OpenBLAS and LAPACKE, loaded on first use: linking them would add 6 ms to every start.
 * Each call runs on the calling thread alone and cannot be interrupted, so see long_call.h. Any
 * number of threads may call at once. */
#pragma once

#include "core/base/shared_library.h"

#include <cblas.h>
#include <lapacke.h>

/* To use another function, add it here. */
#define LAPACK_FUNCTIONS(X)     \
    X(openblas_set_num_threads) \
    X(cblas_daxpy)              \
    X(cblas_dgemm)              \
    X(cblas_dtrmm)              \
    X(cblas_dtrsv)              \
    X(cblas_dtrsm)              \
    X(LAPACKE_dgeev_work)       \
    X(LAPACKE_dgetrf_work)      \
    X(LAPACKE_dgetrs_work)      \
    X(LAPACKE_dpotrf_work)      \
    X(LAPACKE_dstebz_work)      \
    X(LAPACKE_dsyev_work)

typedef struct {
    LAPACK_FUNCTIONS(SHARED_FUNCTION)
} lapack_functions;

/* Fails if the libraries are not installed. */
bool lapack_load(fault *f);
/* Only once lapack_load has succeeded: lapack()->cblas_dgemm(...). */
const lapack_functions *lapack(void);
