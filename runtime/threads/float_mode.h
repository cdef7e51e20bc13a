// TensorFlow computes with denormals flushed to zero, which decides when a product underflows and a log becomes -inf.
// ONNX keeps them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
enum { FLOAT_MODE_FLUSH = 0x8040 }; // flush to zero, denormals are zero
static inline uint64_t float_mode_get(void) { return __builtin_ia32_stmxcsr(); }
static inline void float_mode_set(uint64_t mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
#elif defined(__aarch64__)
enum { FLOAT_MODE_FLUSH = 1 << 24 };
static inline uint64_t float_mode_get(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static inline void float_mode_set(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "gdbg does not know how to flush denormals on this processor"
#endif

// Each returns the mode to give back to float_mode_set.
static inline uint64_t float_mode_enter(bool flushes_denormals) {
    uint64_t mode = float_mode_get();
    float_mode_set(flushes_denormals ? mode | FLOAT_MODE_FLUSH : mode & ~(uint64_t)FLOAT_MODE_FLUSH);
    return mode;
}
static inline uint64_t float_mode_flush_denormals(void) { return float_mode_enter(true); }
