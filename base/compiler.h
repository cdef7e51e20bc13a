// GNU attributes and the few macros that every layer uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// Arithmetic that the CPU's kernels share with a GPU's. It keeps to what C and C++ have in common.
#ifdef __CUDACC__
#define FORMULA static inline __device__
#else
#define FORMULA static inline
#endif

// Compiles a function once per instruction set; the loader picks one. Clones crash under ThreadSanitizer, and only
// slow the build under AddressSanitizer.
#if !defined(__x86_64__) || defined(__clang__) || defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define CPU_CLONES
#elif __GNUC__ < 12 // its loader cannot choose by x86-64 level
#define CPU_CLONES __attribute__((target_clones("default", "avx2")))
#else
#define CPU_CLONES __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#endif

// Before a loop in which no turn reads what another writes, though an output may be an input: spares the overlap tests.
#if defined(__clang__) || defined(__CUDACC__)
#define INDEPENDENT_ITERATIONS
#else
#define INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CEIL_DIV(a, b) (((a) + (b)-1) / (b))

// `AUTO(type) p = NULL;` is a `struct type *` that is released when it leaves scope. DEFINE_AUTO says how.
#define AUTO(type) __attribute__((cleanup(type##_cleanup))) struct type *
#define DEFINE_AUTO(type, release) \
    static inline __attribute__((unused)) void type##_cleanup(struct type **pointer) { release(*pointer); }

// `SCOPED(type) v = {0};` is a `struct type` that `type_free(&v)` empties when it leaves scope.
#define SCOPED(type) __attribute__((cleanup(type##_free))) struct type

// Moves a pointer out of a variable, so that its cleanup has nothing left to release.
#define STEAL(pointer)                           \
    __extension__({                              \
        __typeof__(pointer) stolen_ = (pointer); \
        (pointer) = NULL;                        \
        stolen_;                                 \
    })
