// The vector maths against libm, in long double.
#include "runtime/elements/half.h"
#include "runtime/kernels/math/vector_math.h"
#include "runtime/threads/float_mode.h"
#include "tests/support/check.h"

#include <float.h>
#include <math.h>

enum { SAMPLES = 4099, MOST_ULPS = 6 };

static long double sigmoidl(long double x) { return 1 / (1 + expl(-x)); }
static long double softplusl(long double x) { return x > 0 ? x + log1pl(expl(-x)) : log1pl(expl(x)); }

struct tested_function {
    const char *name;
    void (*f32)(float *out, const float *in, size_t count);
    void (*f64)(double *out, const double *in, size_t count);
    long double (*exact)(long double x);
};
#define FUNCTION(name) {#name, vector_##name##_f32, vector_##name##_f64, name##l},
static const struct tested_function functions[] = {VECTOR_UNARY_FUNCTIONS(FUNCTION)};

// Special values, then a sweep of the range where the functions bend, then floats of every magnitude.
static float sample(size_t index) {
    static const float special[] = {0, -0.0F, 1, -1, NAN, INFINITY, -INFINITY, FLT_MAX, -FLT_MAX, FLT_MIN, 88.7F, 89};
    if (index < ARRAY_SIZE(special)) return special[index];
    if (index < SAMPLES / 2) return ((float)index / SAMPLES - 0.25F) * 48;
    float any = float_from_bits((uint32_t)index * 2654435761U);
    return isnormal(any) ? any : 0.5F;
}

// `want` has been rounded to the dtype. Near underflow, its last digits are flushed away.
static void check_close(const char *name, double x, double got, double want, double epsilon, double smallest) {
    bool close = isfinite(want) ? fabs(got - want) <= MOST_ULPS * epsilon * fabs(want) + smallest / epsilon
                                : got == want || (isnan(got) && isnan(want));
    if (!close) check_failed(__FILE__, __LINE__, "%s(%.9g) is %.17g, not %.17g", name, x, got, want);
}

static void float32_functions_agree_with_libm(void **state) {
    (void)state;
    for (const struct tested_function *function = functions; function < functions + ARRAY_SIZE(functions); function++) {
        float values[SAMPLES];
        for (size_t i = 0; i < SAMPLES; i++) values[i] = sample(i);
        function->f32(values, values, SAMPLES);
        for (size_t i = 0; i < SAMPLES; i++)
            check_close(function->name, sample(i), values[i], (float)function->exact(sample(i)), FLT_EPSILON, FLT_MIN);
    }
}

static void float64_functions_agree_with_libm(void **state) {
    (void)state;
    for (const struct tested_function *function = functions; function < functions + ARRAY_SIZE(functions); function++) {
        double values[SAMPLES];
        for (size_t i = 0; i < SAMPLES; i++) values[i] = sample(i);
        function->f64(values, values, SAMPLES);
        for (size_t i = 0; i < SAMPLES; i++)
            check_close(function->name, sample(i), values[i], (double)function->exact(sample(i)), DBL_EPSILON, DBL_MIN);
    }
}

static void pow_agrees_with_libm(void **state) {
    (void)state;
    for (size_t i = 0; i < SAMPLES; i++) {
        for (size_t j = 0; j < SAMPLES; j += j < 12 ? 1 : 101) {
            float base = sample(i), exponent = sample(j), power = 0;
            vector_pow_f32(&power, &base, &exponent, 1);
            check_close("pow", base, power, (float)powl(base, exponent), FLT_EPSILON, FLT_MIN);
        }
    }
}

static void a_result_does_not_depend_on_its_place_in_the_array(void **state) {
    (void)state;
    float in[SAMPLES], together[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++) in[i] = sample(i);
    for (const struct tested_function *function = functions; function < functions + ARRAY_SIZE(functions); function++) {
        function->f32(together, in, SAMPLES);
        for (size_t i = 0; i < SAMPLES; i++) {
            float alone = 0;
            function->f32(&alone, &in[i], 1);
            if (float_bits(alone) != float_bits(together[i]) && !(isnan(alone) && isnan(together[i])))
                check_failed(__FILE__, __LINE__, "%s(%.9g) is both %a and %a", function->name, in[i], alone,
                             together[i]);
        }
    }
}

static void tanh_and_erf_never_pass_one(void **state) {
    (void)state;
    for (int i = 0; i < 100000; i++) {
        float x = 3 + (float)i * 7e-5F, tanh_x = 0, erf_x = 0;
        vector_tanh_f32(&tanh_x, &x, 1);
        vector_erf_f32(&erf_x, &x, 1);
        assert_true(tanh_x <= 1 && erf_x <= 1);
    }
}

int main(void) {
    float_mode_flush_denormals(); // as kernels run
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(float32_functions_agree_with_libm),
        cmocka_unit_test(float64_functions_agree_with_libm),
        cmocka_unit_test(pow_agrees_with_libm),
        cmocka_unit_test(a_result_does_not_depend_on_its_place_in_the_array),
        cmocka_unit_test(tanh_and_erf_never_pass_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
