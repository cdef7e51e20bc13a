// The cores that have no windows against plain loops, in the forms that TensorFlow's ops do not reach.
#include "runtime/kernels/cores/addend.h"
#include "runtime/kernels/cores/batch_norm.h"
#include "runtime/kernels/cores/matmul.h"
#include "runtime/kernels/cores/reduction.h"
#include "runtime/kernels/cores/resize.h"
#include "runtime/kernels/cores/softmax.h"
#include "runtime/tensor/convert.h"
#include "tests/kernels/cores.h"
#include "tests/support/tensors.h"

#include <math.h>

static void softmax_takes_its_classes_along_any_axes(void **state) {
    struct rig *rig = *state;
    for (int trial = 0; trial < 60; trial++) {
        struct shape shape = {4, {random_from(1, 2), random_from(1, 5), random_from(1, 3), random_from(1, 4)}};
        if (trial % 4 == 0 && !rig->env.device) shape.dims[3] = random_from(90, 300);
        int first = random_from(0, 3), end = random_from(first + 1, 4);
        gdbg_tensor *logits = rig_random(rig, random_float_dtype(), &shape);
        if (trial % 3 == 0) plant_specials(logits);
        struct softmax softmax = {logits, rig_output(rig, logits->dtype, &shape), first, end, random_from(0, 1)};
        size_t classes = shape_span(&shape, first, end), inner = shape_span(&shape, end, 4);
        double *want = rig_doubles(rig, logits);
        for (size_t row = 0; row < logits->count / classes; row++) {
            size_t start = row / inner * classes * inner + row % inner, stop = start + classes * inner;
            double sum = 0;
            for (size_t i = start; i < stop; i += inner) sum += want[i] = exp(tensor_double_at(logits, i));
            if (isinf(sum)) sum = NAN;
            for (size_t i = start; i < stop; i += inner) want[i] = softmax.is_log ? log(want[i] / sum) : want[i] / sum;
        }
        if (!softmax.is_log && !rig->env.device && trial % 2) softmax.out = logits;
        assert_ok(softmax_run(&rig->env, &softmax));
        assert_near(softmax.out, want, trial);
        rig_clear(rig);
    }
}

static size_t channel_of(const struct batch_norm *norm, size_t index) { return index / norm->inner % norm->channels; }

// For each channel, the mean of `values`, which has one for each element.
static double *channel_means(struct rig *rig, const struct batch_norm *norm, const double *values) {
    double *means = rig_doubles(rig, norm->mean);
    for (size_t i = 0; i < norm->x->count; i++)
        means[channel_of(norm, i)] += values[i] / (double)(norm->outer * norm->inner);
    return means;
}

// `unit` is x less its mean, over its deviation.
static void check_batch_norm_gradient(struct rig *rig, const struct batch_norm *norm, const double *unit,
                                      const double *deviation, int trial) {
    const gdbg_tensor *x = norm->x, *scale = norm->scale;
    struct batch_norm_gradients gradients = {
        random_from(0, 1), rig_random(rig, x->dtype, &x->shape), rig_output(rig, x->dtype, &x->shape),
        rig_output(rig, x->dtype, &scale->shape), rig_output(rig, x->dtype, &scale->shape)};
    assert_ok(batch_norm_gradient(&rig->env, norm, &gradients));
    double *dy = rig_doubles(rig, x), *want = rig_doubles(rig, x);
    for (size_t i = 0; i < x->count; i++) want[i] = (dy[i] = tensor_double_at(gradients.dy, i)) * unit[i];
    double *mean_dy = channel_means(rig, norm, dy), *mean_product = channel_means(rig, norm, want);
    for (size_t i = 0; i < x->count; i++) {
        size_t c = channel_of(norm, i);
        want[i] = (dy[i] - gradients.training * (mean_dy[c] + unit[i] * mean_product[c])) * tensor_double_at(scale, c) /
                  deviation[c];
    }
    assert_near(gradients.x, want, trial);
    for (size_t c = 0; c < norm->channels; c++) {
        mean_dy[c] *= (double)(norm->outer * norm->inner);
        mean_product[c] *= (double)(norm->outer * norm->inner);
    }
    assert_near(gradients.offset, mean_dy, trial);
    assert_near(gradients.scale, mean_product, trial);
}

static void check_running_statistics(struct rig *rig, const struct batch_norm *norm, double *mean, double *variance,
                                     int trial) {
    enum dtype dtype = norm->x->dtype;
    const struct shape *shape = &norm->mean->shape;
    struct running_statistics running = {0.25F,
                                         random_from(0, 1),
                                         rig_random(rig, dtype, shape),
                                         rig_random(rig, dtype, shape),
                                         rig_output(rig, dtype, shape),
                                         rig_output(rig, dtype, shape)};
    assert_ok(batch_norm_average(&rig->env, norm, &running));
    double count = (double)(norm->outer * norm->inner);
    for (size_t c = 0; c < norm->channels; c++) {
        mean[c] = 0.25 * mean[c] + 0.75 * tensor_double_at(running.old_mean, c);
        variance[c] =
            0.25 * variance[c] * count / (count - running.unbiased) + 0.75 * tensor_double_at(running.old_variance, c);
    }
    assert_near(running.new_mean, mean, trial);
    assert_near(running.new_variance, variance, trial);
}

static void batch_normalisation_takes_its_channels_along_any_axis(void **state) {
    struct rig *rig = *state;
    for (int trial = 0; trial < 40; trial++) {
        enum dtype dtype = random_float_dtype();
        const gdbg_tensor *x = rig_random(rig, dtype, SHAPE(random_from(2, 3), random_from(2, 5), random_from(1, 40)));
        struct batch_norm norm = batch_norm_of(x, random_from(0, 2));
        const struct shape *each = SHAPE((int64_t)norm.channels);
        norm.epsilon = 0.125F;
        norm.mean = rig_output(rig, dtype, each);
        norm.variance = rig_output(rig, dtype, each);
        norm.scale = trial % 4 ? rig_random(rig, dtype, each) : NULL;
        norm.offset = rig_random(rig, dtype, each);
        gdbg_tensor *out = rig_output(rig, dtype, &x->shape);
        assert_ok(batch_norm_measure(&rig->env, &norm));
        assert_ok(batch_norm_apply(&rig->env, &norm, out));

        double *unit = rig_doubles(rig, x), *want = rig_doubles(rig, x), *deviation = rig_doubles(rig, norm.mean);
        for (size_t i = 0; i < x->count; i++) unit[i] = tensor_double_at(x, i);
        double *mean = channel_means(rig, &norm, unit);
        for (size_t i = 0; i < x->count; i++) want[i] = pow(unit[i] -= mean[channel_of(&norm, i)], 2);
        double *variance = channel_means(rig, &norm, want);
        for (size_t c = 0; c < norm.channels; c++) deviation[c] = sqrt(variance[c] + 0.125);
        for (size_t i = 0; i < x->count; i++) {
            size_t c = channel_of(&norm, i);
            unit[i] /= deviation[c];
            want[i] = unit[i] * (norm.scale ? tensor_double_at(norm.scale, c) : 1) + tensor_double_at(norm.offset, c);
        }
        assert_near(out, want, trial);
        if (norm.scale) check_batch_norm_gradient(rig, &norm, unit, deviation, trial);
        check_running_statistics(rig, &norm, mean, variance, trial);
        rig_clear(rig);
    }
}

static gdbg_tensor *kept(struct rig *rig, const char *text) {
    return rig->tensors[rig->tensor_count++] = tensor_of(text);
}

static void check_tensor(gdbg_tensor *got, const char *want) {
    assert_ok(tensor_fetch(got));
    assert_tensor_is(got, want);
}

static gdbg_tensor *product_of(struct rig *rig, const char *a, const char *b) {
    struct matmul matmul = {kept(rig, a), kept(rig, b)};
    struct shape shape;
    assert_ok(matmul_shape(&matmul, &shape));
    gdbg_tensor *out = rig_output(rig, matmul.a->dtype, &shape);
    assert_ok(matmul_run(&rig->env, &matmul, out));
    return out;
}

static void a_vector_is_a_row_on_the_left_and_a_column_on_the_right(void **state) {
    struct rig *rig = *state;
    const char *vector = "float32[2]{10,1}", *matrices = "float32[2,2,2]{1,2,3,4,5,6,7,8}";
    check_tensor(product_of(rig, vector, vector), "float32[]{101}");
    check_tensor(product_of(rig, vector, matrices), "float32[2,2]{13,24,57,68}");
    check_tensor(product_of(rig, matrices, vector), "float32[2,2]{12,34,56,78}");
    rig_clear(rig);
}

static void a_product_is_scaled_and_added_to(void **state) {
    static const struct {
        const char *values;
        double alpha, beta;
        const char *want;
    } cases[] = {
        {NULL, 2, 1, "float32[2,2]{2,4,6,8}"},
        {"float32[]{10}", 1, 1, "float32[2,2]{11,12,13,14}"},
        {"float32[2]{10,20}", 2, 0.5, "float32[2,2]{7,14,11,18}"},
        {"float32[2,1]{10,20}", 1, 2, "float32[2,2]{21,22,43,44}"},
        {"float32[2,2]{1,1,inf,1}", 1, 0, "float32[2,2]{1,2,nan,4}"},
    };
    struct rig *rig = *state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        gdbg_tensor *out = product_of(rig, "float32[2,2]{1,2,3,4}", "float32[2,2]{1,0,0,1}");
        const gdbg_tensor *values = cases[i].values ? kept(rig, cases[i].values) : NULL;
        assert_ok(addend_run(&rig->env, &(struct addend){out, values, NULL, cases[i].alpha, cases[i].beta}));
        check_tensor(out, cases[i].want);
        rig_clear(rig);
    }
}

static void squares_are_summed_over_any_axes_or_none(void **state) {
    struct rig *rig = *state;
    static const char *const wanted[] = {"float32[2,2]{1,4,9,16}", "float32[2]{10,20}", "float32[2]{5,25}",
                                         "float32[]{30}"};
    gdbg_tensor *in = kept(rig, "float32[2,2]{1,2,3,4}");
    for (axis_set axes = 0; axes < ARRAY_SIZE(wanted); axes++) {
        struct shape shape;
        reduced_shape(&in->shape, axes, false, &shape);
        struct reduction reduction = {&reducers_f32.sum_of_squares, in, axes, rig_output(rig, DT_FLOAT32, &shape)};
        assert_ok(reduction_run(&rig->env, &reduction));
        check_tensor(reduction.out, wanted[axes]);
    }
    rig_clear(rig);
}

// Two planes of one line each, read at five positions.
static void check_resized(struct rig *rig, struct resize resize, const float *positions, const char *want) {
    resize.batch = 2;
    resize.channels = 1;
    resize.y = (struct resize_axis){1, 1, 1, (const float[]){0}};
    resize.x = (struct resize_axis){4, 5, 1, positions};
    gdbg_tensor *out = rig_output(rig, DT_FLOAT32, SHAPE(1, 2, 5));
    assert_ok(resize_run(&rig->env, &resize, kept(rig, "float32[1,2,4]{0,8,16,24,1,1,65,1}"), out));
    check_tensor(out, want);
    rig_clear(rig);
}

static void resizing_reads_planes_at_the_positions_that_it_is_given(void **state) {
    struct rig *rig = *state;
    if (rig->env.device) skip();
    const float positions[] = {-0.75F, 0.25F, 1.5F, 2, 3.5F};
    static const char *const nearest[] = {
        [ROUND_DOWN] = "float32[1,2,5]{0,0,8,16,24,1,1,1,65,1}",
        [ROUND_UP] = "float32[1,2,5]{0,8,16,16,24,1,1,65,65,1}",
        [ROUND_HALF_DOWN] = "float32[1,2,5]{0,0,8,16,24,1,1,1,65,1}",
        [ROUND_HALF_UP] = "float32[1,2,5]{0,0,16,16,24,1,1,65,65,1}",
    };
    for (size_t i = 0; i < ARRAY_SIZE(nearest); i++)
        check_resized(rig, (struct resize){RESIZE_NEAREST, .rounding = (enum resize_rounding)i}, positions, nearest[i]);
    check_resized(rig, (struct resize){RESIZE_NEAREST, .rounding = ROUND_HALF_DOWN},
                  (const float[]){0.75F, 1.75F, 2.5F, 2.75F, 0}, "float32[1,2,5]{8,16,16,24,0,1,65,65,1,1}");
    check_resized(rig, (struct resize){RESIZE_BILINEAR}, positions, "float32[1,2,5]{0,2,12,16,24,1,1,33,65,1}");
    // Halfway, the weights are -1/16, 9/16, 9/16 and -1/16.
    check_resized(rig, (struct resize){RESIZE_BICUBIC, .cubic.a = -0.5}, (const float[]){0, 0.5F, 1.5F, 2, 2.5F},
                  "float32[1,2,5]{0,3.5,12,16,20.5,1,-3,37,65,37}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(softmax_takes_its_classes_along_any_axes),
        cmocka_unit_test(batch_normalisation_takes_its_channels_along_any_axis),
        cmocka_unit_test(a_vector_is_a_row_on_the_left_and_a_column_on_the_right),
        cmocka_unit_test(a_product_is_scaled_and_added_to),
        cmocka_unit_test(squares_are_summed_over_any_axes_or_none),
        cmocka_unit_test(resizing_reads_planes_at_the_positions_that_it_is_given),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
