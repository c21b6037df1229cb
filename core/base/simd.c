#include "core/base/simd.h"

#include <stdlib.h>
#include <string.h>

const char *const simd_path_names[SIMD_PATHS] = {"baseline", "avx2", "avx512"};

/* These are the features that the Makefile turns on for each path. */
static simd_path widest_path(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                       __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")
                   ? SIMD_AVX512
                   : SIMD_AVX2;
    }
#endif
    return SIMD_BASELINE;
}

simd_path simd_path_in_use(void) {
    simd_path widest = widest_path();
    const char *wanted = getenv("ANNEALD_SIMD");
    for (simd_path path = SIMD_BASELINE; wanted && path < widest; path++) {
        if (strcmp(wanted, simd_path_names[path]) == 0) return path;
    }
    return widest;
}
