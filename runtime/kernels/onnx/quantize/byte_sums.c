#include "runtime/kernels/onnx/quantize/byte_sums.h"

#include <string.h>

static void byte_sums_portable(const uint32_t *a, size_t rows, size_t quads, const uint32_t *panel, int32_t *sums) {
    memset(sums, 0, rows * BYTE_PANEL * sizeof *sums);
    for (size_t i = 0; i < rows; i++, sums += BYTE_PANEL) {
        for (size_t k = 0; k < quads; k++) {
            for (int shift = 0; shift < 32; shift += 8) {
                int32_t factor = (uint8_t)(a[i * quads + k] >> shift);
                for (size_t j = 0; j < BYTE_PANEL; j++)
                    sums[j] += factor * (int8_t)(panel[k * BYTE_PANEL + j] >> shift);
            }
        }
    }
}

byte_sums_fn *byte_sums_usable(size_t index) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512vnni") && index-- == 0) return byte_sums_vnni;
    if (__builtin_cpu_supports("avx2") && index-- == 0) return byte_sums_avx2;
#endif
    return index == 0 ? byte_sums_portable : NULL;
}
