#include "runtime/tensor/convert.h"
#include "runtime/tensor/stats.h"
#include "runtime/threads/float_mode.h"
#include "tests/support/tensors.h"

#include <math.h>

static struct tensor_stats stats_of(const char *text) {
    AUTO(gdbg_tensor) tensor = tensor_of(text);
    struct tensor_stats stats;
    tensor_measure(NULL, tensor, &stats);
    assert_int_equal(tensor_is_finite(NULL, tensor), stats_are_finite(&stats));
    return stats;
}

#define assert_near(got, want) assert_true(fabs((got) - (want)) <= 1e-11 * fabs((double)(want)))
#define assert_counts(stats, ...) assert_memory_equal(&(stats), ((uint64_t[]){__VA_ARGS__}), 6 * sizeof(uint64_t))

static void every_float_type_is_sorted_into_six_kinds(void **state) {
    (void)state;
    static const char *const texts[] = {
        "float32[9]{nan,-inf,-2,-0,0,1,6,inf,inf}",  "float64[9]{-nan,-inf,-2,-0,0,1,6,inf,inf}",
        "float16[9]{nan,-inf,-2,-0,0,1,6,inf,inf}",  "float8_e5m2[9]{nan,-inf,-2,-0,0,1,6,inf,inf}",
        "bfloat16[9]{nan,-inf,-2,-0,0,1,6,inf,inf}",
    };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        struct tensor_stats stats = stats_of(texts[i]);
        assert_counts(stats, 1, 1, 1, 2, 2, 2);
        assert_true(stats.min == -2 && stats.max == 6 && stats.mean == 1);
        assert_near(stats.std, sqrt(36.0 / 5));
    }
}

static void integers_bools_and_complex_numbers_are_measured(void **state) {
    (void)state;
    struct tensor_stats stats = stats_of("int32[3]{-2147483648,0,2147483647}");
    assert_counts(stats, 0, 0, 1, 1, 1, 0);
    assert_true(stats.min == INT32_MIN && stats.max == INT32_MAX);
    assert_true(stats_of("uint64{18446744073709551615}").max == 0x1p64);
    assert_true(stats_of("bool[4]{true,false,false,false}").mean == 0.25);
    stats = stats_of("complex64[5]{(3,-4),0,(inf,nan),(1,-inf),(inf,0)}");
    assert_counts(stats, 1, 1, 0, 1, 1, 1);
    assert_true(stats.max == 5);
}

static void nothing_finite_has_no_range(void **state) {
    (void)state;
    assert_true(isnan(stats_of("float32[0]{}").min));
    assert_true(isnan(stats_of("float32[5000]{nan}").std));
    struct tensor_stats stats = stats_of("['a','b']");
    assert_counts(stats, 0, 0, 0, 0, 0, 0);
}

static void extreme_values_neither_overflow_nor_cancel(void **state) {
    (void)state;
    assert_near(stats_of("float64[2]{-1.7e308,1.7e308}").std, 1.7e308);
    assert_near(stats_of("float64[9000]{1.7e308}").mean, 1.7e308);
    assert_near(stats_of("float64[2]{1e-300,3e-300}").std, 1e-300);
    assert_near(stats_of("float32[2]{-3e38,3e38}").std, (double)3e38F);
    assert_near(stats_of("float64[100001]{iota(1e15,1)}").std, sqrt((100001.0 * 100001 - 1) / 12));
    assert_true(stats_of("float32[9000]{0.1}").std == 0);
}

static void denormals_count_even_while_they_are_flushed(void **state) {
    (void)state;
    AUTO(gdbg_tensor) tensor = tensor_of("float32[2]{1e-40,-1e-40}");
    struct tensor_stats stats;
    uint64_t mode = float_mode_flush_denormals();
    tensor_measure(NULL, tensor, &stats);
    assert_true(float_mode_get() & FLOAT_MODE_FLUSH);
    float_mode_set(mode);
    assert_counts(stats, 0, 0, 1, 0, 1, 0);
    assert_true(stats.max > 0);
}

static void threads_agree_with_each_other_and_with_two_plain_passes(void **state) {
    (void)state;
    AUTO(gdbg_tensor) tensor = tensor_of("float32[300007]{random(1,-3,5)}");
    float *values = tensor->data;
    values[123456] = NAN;
    long double sum = 0, squares = 0;
    for (size_t i = 0; i < tensor->count; i++) sum += isnan(values[i]) ? 0 : values[i];
    long double mean = sum / 300006;
    for (size_t i = 0; i < tensor->count; i++)
        squares += isnan(values[i]) ? 0 : (values[i] - mean) * (values[i] - mean);

    AUTO(thread_pool) pool = NULL;
    assert_ok(thread_pool_new(3, &pool));
    struct tensor_stats serial, threaded;
    tensor_measure(NULL, tensor, &serial);
    tensor_measure(pool, tensor, &threaded);
    assert_memory_equal(&serial, &threaded, sizeof serial);
    assert_int_equal(stats_finite_count(&serial), 300006);
    assert_near(serial.mean, (double)mean);
    assert_near(serial.std, sqrt((double)squares / 300006));
    assert_false(tensor_is_finite(pool, tensor));
}

static void a_nan_is_found_at_any_place_once_the_tensor_is_claimed(void **state) {
    (void)state;
    static const char *const largest[] = {
        "float32[21]{-3.4e38}", "float64[21]{1.7e308}",   "float16[21]{65504}",     "bfloat16[21]{-3.38e38}",
        "complex64[21]{3e38}",  "float8_e5m2[21]{57344}", "float8_e4m3fn[21]{448}", "complex128[21]{(1,1e308)}",
    };
    for (size_t i = 0; i < ARRAY_SIZE(largest); i++) {
        for (size_t place = 0; place < 21; place++) {
            AUTO(gdbg_tensor) tensor = tensor_of(largest[i]);
            assert_true(tensor_is_finite(NULL, tensor));
            assert_true(tensor_claim(tensor));
            void *element = (char *)tensor->data + place * dtype_size(tensor->dtype);
            convert_elements(element, tensor->dtype, &(float){NAN}, DT_FLOAT32, 1);
            assert_false(tensor_is_finite(NULL, tensor));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_float_type_is_sorted_into_six_kinds),
        cmocka_unit_test(integers_bools_and_complex_numbers_are_measured),
        cmocka_unit_test(nothing_finite_has_no_range),
        cmocka_unit_test(extreme_values_neither_overflow_nor_cancel),
        cmocka_unit_test(denormals_count_even_while_they_are_flushed),
        cmocka_unit_test(threads_agree_with_each_other_and_with_two_plain_passes),
        cmocka_unit_test(a_nan_is_found_at_any_place_once_the_tensor_is_claimed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
