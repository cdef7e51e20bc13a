#include "tests/kernels/cores.h"

#include "runtime/device/device.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/residence.h"

#include <math.h>

int rig_open(void **state) {
    static struct rig rig;
    rig = (struct rig){{.scratch = &rig.scratch}, .visit = cache_enter()};
    assert_ok(thread_pool_new(3, &rig.env.pool));
    if (test_device()) assert_ok(device_open(test_device(), &rig.env.device));
    *state = &rig;
    return 0;
}

void rig_clear(struct rig *rig) {
    while (rig->tensor_count) tensor_release(rig->tensors[--rig->tensor_count]);
    arena_free(&rig->scratch);
    rig->scratch = (struct arena){0};
}

int rig_close(void **state) {
    struct rig *rig = *state;
    rig_clear(rig);
    cache_visit_free(&rig->visit);
    thread_pool_free(rig->env.pool);
    return 0;
}

enum dtype random_float_dtype(void) { return random_from(0, 3) ? DT_FLOAT32 : DT_FLOAT64; }

static gdbg_tensor *new_tensor(struct rig *rig, struct device *device, enum dtype dtype, const struct shape *shape) {
    assert_true(rig->tensor_count < ARRAY_SIZE(rig->tensors));
    gdbg_tensor **tensor = &rig->tensors[rig->tensor_count++];
    assert_ok(device ? tensor_new_on(device, dtype, shape, tensor) : tensor_new(dtype, shape, tensor));
    return *tensor;
}

static void set_element(gdbg_tensor *tensor, size_t index, double value) {
    convert_elements(tensor_element(tensor, index), tensor->dtype, &value, DT_FLOAT64, 1);
}

gdbg_tensor *rig_random(struct rig *rig, enum dtype dtype, const struct shape *shape) {
    gdbg_tensor *tensor = new_tensor(rig, NULL, dtype, shape);
    for (size_t i = 0; i < tensor->count; i++) set_element(tensor, i, random_from(-1000, 1000) / 1000.0);
    return tensor;
}

void plant_specials(gdbg_tensor *tensor) {
    static const double specials[] = {NAN, INFINITY, -INFINITY};
    for (size_t i = 0; i < ARRAY_SIZE(specials) && tensor->count; i++)
        set_element(tensor, (size_t)random_from(0, (int)tensor->count - 1), specials[i]);
}

gdbg_tensor *rig_output(struct rig *rig, enum dtype dtype, const struct shape *shape) {
    gdbg_tensor *tensor = new_tensor(rig, rig->env.device, dtype, shape);
    for (size_t i = 0; i < tensor->count && !rig->env.device; i++) set_element(tensor, i, 12345);
    return tensor;
}

double *rig_doubles(struct rig *rig, const gdbg_tensor *like) {
    double *values = NULL;
    assert_ok(ARENA_NEW(&rig->scratch, values, like->count + 1));
    return values;
}

void assert_near(gdbg_tensor *got, const double *want, int trial) {
    double tolerance = got->dtype == DT_FLOAT32 ? 1e-4 : 1e-11;
    assert_ok(tensor_fetch(got));
    for (size_t i = 0; i < got->count; i++) {
        double value = tensor_double_at(got, i);
        if (isfinite(want[i]) ? fabs(value - want[i]) <= tolerance * (1 + fabs(want[i]))
                              : value == want[i] || (isnan(value) && isnan(want[i])))
            continue;
        check_failed(__FILE__, __LINE__, "trial %d: element %zu of %s is %.9g, not %.9g", trial, i,
                     SHAPE_TEXT(&got->shape), value, want[i]);
    }
}
