// Every inner loop of the integer products that this CPU can run, against plain sums.
#include "runtime/kernels/onnx/quantize/byte_sums.h"
#include "tests/support/check.h"

enum { MOST_ROWS = 15, QUADS = 5 };

static int32_t plain_sum(const uint32_t *row, const uint32_t *column) {
    int32_t sum = 0;
    for (size_t k = 0; k < (size_t)4 * QUADS; k++)
        sum += (uint8_t)(row[k / 4] >> k % 4 * 8) * (int8_t)(column[k / 4 * BYTE_PANEL] >> k % 4 * 8);
    return sum;
}

static void each_loop_is_exact_for_any_number_of_rows(void **state) {
    (void)state;
    uint32_t a[MOST_ROWS][QUADS], panel[QUADS * BYTE_PANEL];
    for (uint32_t i = 0; i < MOST_ROWS * QUADS; i++) a[i / QUADS][i % QUADS] = i < QUADS ? UINT32_MAX : i * 2654435761U;
    for (uint32_t i = 0; i < ARRAY_SIZE(panel); i++) panel[i] = i % BYTE_PANEL ? i * 2246822519U : 0x80808080;
    for (size_t loop = 0; byte_sums_usable(loop); loop++) {
        for (size_t rows = 1; rows <= MOST_ROWS; rows++) {
            int32_t sums[MOST_ROWS * BYTE_PANEL] = {0};
            byte_sums_usable(loop)((const uint32_t *)a, rows, QUADS, panel, sums);
            for (size_t i = 0; i < ARRAY_SIZE(sums); i++) {
                size_t row = i / BYTE_PANEL;
                assert_int_equal(sums[i], row < rows ? plain_sum(a[row], panel + i % BYTE_PANEL) : 0);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_loop_is_exact_for_any_number_of_rows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
