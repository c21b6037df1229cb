/* simd.h: choosing vector code at run time.
 *
 * The Makefile compiles a file named *.simd.c once for each path. Such a file includes vector.h and
 * exports its functions or tables as SIMD_NAME(name). Its header lists them with SIMD_DECLARE, and
 * a caller takes a pointer with SIMD_CHOOSE, once, when it sets up. */
#pragma once

/* The baseline is SSE2 on x86-64, and the only path elsewhere: NEON on Arm. */
typedef enum { SIMD_BASELINE, SIMD_AVX2, SIMD_AVX512, SIMD_PATHS } simd_path;

/* "baseline", "avx2" and "avx512". */
extern const char *const simd_path_names[SIMD_PATHS];

/* The widest path that this CPU runs, or a narrower one that ANNEALD_SIMD names. */
simd_path simd_path_in_use(void);

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be put in parentheses
#ifdef __x86_64__
#define SIMD_DECLARE(type, name) extern type name##_baseline, name##_avx2, name##_avx512
#define SIMD_CHOOSE(name)                               \
    (simd_path_in_use() == SIMD_AVX512 ? &name##_avx512 \
     : simd_path_in_use() == SIMD_AVX2 ? &name##_avx2   \
                                       : &name##_baseline)
#else
#define SIMD_DECLARE(type, name) extern type name##_baseline
#define SIMD_CHOOSE(name) (&name##_baseline)
#endif
// NOLINTEND(bugprone-macro-parentheses)
