// Finds the dimensions that an op stumbles over by experiment: it gives one input a size that another has, and sees
// whether the kernel then accepts it.
#include "src/diagnosis/shapes/dimensions.h"

#include "runtime/tensor/convert.h"
#include "src/diagnosis/trace/probe.h"

enum { MOST_TRIALS = 500, MOST_ELEMENTS = 1 << 26 };

struct dimension_search {
    const struct trace_step *step;
    struct probe *probe;
    int trials;
};

void odd_dimensions_free(struct odd_dimensions *odd_dimensions) { free(STEAL(odd_dimensions->list.items)); }

// Whether the op accepts zeros of that shape for one input.
static gdbg_status *accepts(struct dimension_search *search, int input, const struct shape *shape, bool *out) {
    size_t count = 0;
    *out = false;
    if (search->trials++ >= MOST_TRIALS || !status_ok(shape_count(shape, &count)) || count > MOST_ELEMENTS) return NULL;
    gdbg_tensor **slot = &probe_inputs(search->probe)[input], *zeros = NULL;
    TRY(tensor_zeros((*slot)->dtype, shape, &zeros));
    AUTO(gdbg_tensor) original = *slot;
    *slot = zeros;
    TRY(tensor_seal(zeros));
    *out = probe_run(search->probe) != NULL;
    tensor_replace(slot, STEAL(original));
    return NULL;
}

static gdbg_status *try_axis(struct dimension_search *search, struct odd_dimension odd, bool *mended) {
    const struct shape *own = search->step->inputs[odd.input]->shape;
    struct shape shape = *own;
    for (int i = 0; i < search->step->input_count && !*mended; i++) {
        const struct shape *other = search->step->inputs[i]->shape;
        for (int axis = 0; i != odd.input && axis < other->rank && !*mended; axis++) {
            shape.dims[odd.axis] = other->dims[axis];
            if (other->dims[axis] != own->dims[odd.axis]) TRY(accepts(search, odd.input, &shape, mended));
        }
    }
    return NULL;
}

static gdbg_status *try_axes(struct dimension_search *search, struct odd_dimensions *out) {
    for (int input = 0; input < search->step->input_count; input++) {
        for (int axis = 0; axis < search->step->inputs[input]->shape->rank; axis++) {
            bool mended = false;
            TRY(try_axis(search, (struct odd_dimension){input, axis}, &mended));
            if (mended) TRY(VEC_PUSH(&out->list, (struct odd_dimension){input, axis}));
        }
    }
    out->exact = out->list.count != 0;
    return NULL;
}

// An index out of range, say, goes away with zeros of the same shape. So may a clash of shapes, if the zero is an axis.
static gdbg_status *is_about_values(struct dimension_search *search, bool scalars, bool *out) {
    for (int input = 0; input < search->step->input_count && !*out; input++) {
        const struct shape *shape = search->step->inputs[input]->shape;
        if ((shape->rank == 0) == scalars) TRY(accepts(search, input, shape, out));
    }
    return NULL;
}

static bool is_asked_for(const struct trace_step *step, int64_t size) {
    const gdbg_tensor *target = node_math(step->node) == MATH_RESHAPE ? value_tensor(step->inputs[1]) : NULL;
    for (size_t i = 0; target && i < target->count; i++) {
        if (tensor_int_at(target, i) == size) return true;
    }
    return false;
}

// "indices[1]" is no shape.
static bool names_shape(const char *message, const struct shape *shape) {
    char text[1 + SHAPE_TEXT_SIZE] = " ";
    shape_format(shape, text + 1);
    return strstr(message, text) != NULL;
}

// A kernel's message names the shape that it refuses.
static gdbg_status *add_named_shapes(const struct trace_step *step, const char *message, struct odd_dimensions *out) {
    int count = node_math(step->node) == MATH_RESHAPE ? 1 : step->input_count;
    for (int input = 0; input < count; input++) {
        const struct shape *shape = step->inputs[input] ? step->inputs[input]->shape : NULL;
        for (int axis = 0; shape && names_shape(message, shape) && axis < shape->rank; axis++) {
            if (!is_asked_for(step, shape->dims[axis])) TRY(VEC_PUSH(&out->list, (struct odd_dimension){input, axis}));
        }
    }
    return NULL;
}

gdbg_status *find_odd_dimensions(const struct kernel_registry *registry, const struct trace_step *step,
                                 const char *message, struct odd_dimensions *out) {
    // A record that does not parse might, with defaults of another shape.
    if (node_parses(step->node)) return NULL;
    AUTO(probe) probe = NULL;
    TRY(probe_new(registry, step, (struct probe_options){0}, &probe));
    struct dimension_search search = {step, probe};
    bool about_values = false;
    if (probe) TRY(is_about_values(&search, false, &about_values));
    if (probe && !about_values && node_math(step->node) != MATH_RESHAPE) TRY(try_axes(&search, out));
    if (probe && !out->exact) TRY(is_about_values(&search, true, &about_values));
    return out->exact || about_values ? NULL : add_named_shapes(step, message, out);
}
