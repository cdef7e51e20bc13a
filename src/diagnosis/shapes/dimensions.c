// Follows a dimension back to where it first has its size.
#include "src/diagnosis/shapes/dimensions.h"

#include "src/diagnosis/trace/operands.h"

static const struct dimension nowhere = {0};

static const struct shape *input_shape(const struct trace_step *step, int input) {
    return input < step->input_count && step->inputs[input] ? step->inputs[input]->shape : NULL;
}

// Nowhere unless the input has that axis, of that size. A negative axis counts from the end.
static struct dimension input_axis(const struct trace_step *step, int input, int axis, int64_t size) {
    const struct shape *shape = input_shape(step, input);
    if (shape && axis < 0) axis += shape->rank;
    bool fits = shape && axis >= 0 && axis < shape->rank && shape->dims[axis] == size;
    return fits ? (struct dimension){step->inputs[input], axis} : nowhere;
}

// Ops that are told the shape of their output

// One step back for a number in a shape that the graph puts together.
static struct element number_before(struct element number) {
    const struct trace_step *step = number.value->step;
    if (node_math(step->node) == MATH_CAST) return (struct element){step->inputs[0], number.index};
    if (node_math(step->node) == MATH_SLICE && input_shape(step, 0) && input_shape(step, 0)->rank == 1) {
        double begin = number_at((struct element){step->inputs[1], 0});
        if (begin < 0) begin += (double)input_shape(step, 0)->dims[0];
        if (begin >= 0) return (struct element){step->inputs[0], (size_t)begin + number.index};
    }
    if (node_math(step->node) == MATH_UNSTACK)
        return (struct element){step->inputs[0], (size_t)number.value->name.slot};
    bool joins = NODE_COMPUTES(step->node, MATH_STACK, MATH_CONCAT);
    for (int i = node_traits(step->node)->data; joins && input_shape(step, i); i++) {
        size_t count = shape_span(input_shape(step, i), 0, input_shape(step, i)->rank);
        if (number.index < count) return (struct element){step->inputs[i], number.index};
        number.index -= count;
    }
    return (struct element){NULL, NO_INDEX};
}

// An op that tells a shape may leave out its first axes.
static int first_axis_told(const struct trace_step *step) {
    const struct shape *shape = input_shape(step, 0);
    struct axis_list axes;
    return shape && node_axes(step->node, shape->rank, NULL, &axes) && axes.count ? axes.axes[0] : 0;
}

// The dimension that the number was read from, or else sets `*birth`.
static struct dimension trace_number(struct element number, int64_t size, enum birth *birth) {
    for (; number.value; number = number_before(number)) {
        number.value = value_source(number.value);
        const struct trace_step *step = number.value->step;
        if (!step || step->fed || step->input_count == 0) {
            *birth = BIRTH_FIXED;
            break;
        }
        if (node_math(step->node) == MATH_SHAPE && number.index < MAX_RANK)
            return input_axis(step, number.value->name.slot, first_axis_told(step) + (int)number.index, size);
    }
    return nowhere;
}

// The axis of a Reshape's input that has as many elements before it.
static struct dimension unchanged_axis(struct dimension dimension) {
    const struct trace_step *step = dimension.value->step;
    const struct shape *from = input_shape(step, 0);
    size_t before = shape_span(dimension.value->shape, 0, dimension.axis);
    for (int axis = 0; from && axis < from->rank; axis++) {
        if (shape_span(from, 0, axis) == before && from->dims[axis] == dimension_size(dimension))
            return (struct dimension){step->inputs[0], axis};
    }
    return nowhere;
}

static struct dimension before_shaping(struct dimension dimension, int operand, enum birth *birth) {
    const struct trace_step *step = dimension.value->step;
    struct dimension same = node_math(step->node) == MATH_RESHAPE ? unchanged_axis(dimension) : nowhere;
    if (same.value || operand >= step->input_count) return same;
    struct element number = {step->inputs[operand], (size_t)dimension.axis};
    if (number_at(number) != -1) return trace_number(number, dimension_size(dimension), birth);
    *birth = BIRTH_INFERRED;
    return nowhere;
}

// The others

static struct dimension before_reduction(struct dimension dimension) {
    const struct trace_step *step = dimension.value->step;
    const struct shape *from = input_shape(step, 0);
    struct axis_list axes = {0};
    if (from && from->rank != dimension.value->shape->rank && !step_axes(step, from->rank, &axes)) return nowhere;
    int axis = dimension.axis;
    for (int at = 0; at <= axis; at++) {
        for (int i = 0; i < axes.count; i++) axis += axes.axes[i] == at;
    }
    return input_axis(step, 0, axis, dimension_size(dimension));
}

static struct dimension before_product(struct dimension dimension, int from_end) {
    const struct node *node = dimension.value->step->node;
    bool second = from_end == -1;
    bool flipped = node_transposes(node, second);
    return input_axis(dimension.value->step, second, second != flipped ? -1 : -2, dimension_size(dimension));
}

// The same axis from the start or from the end, and where the ranks differ, any of that size.
static struct dimension matching_axis(struct dimension dimension, bool broadcasts) {
    const struct trace_step *step = dimension.value->step;
    int rank = dimension.value->shape->rank;
    struct dimension found = nowhere;
    for (int i = 0; i < step->input_count && !found.value; i++) {
        const struct shape *shape = input_shape(step, i);
        bool is_parameter = i && shape && shape->rank < rank && value_source(step->inputs[i])->step &&
                            node_flow(value_source(step->inputs[i])->step->node) == FLOW_CONSTANT && !broadcasts;
        if (!shape || is_parameter) continue;
        if (!broadcasts) found = input_axis(step, i, dimension.axis, dimension_size(dimension));
        if (!found.value) found = input_axis(step, i, dimension.axis - rank, dimension_size(dimension));
        for (int axis = 0; !broadcasts && shape->rank != rank && axis < shape->rank && !found.value; axis++)
            found = input_axis(step, i, axis, dimension_size(dimension));
    }
    return found;
}

// The input's dimension that this is; or else nowhere, and sets `*birth` if the op did not compute it.
static struct dimension dimension_before(struct dimension dimension, enum birth *birth) {
    const struct trace_step *step = dimension.value->step;
    const struct node *node = step->node;
    int from_end = dimension.axis - dimension.value->shape->rank;
    enum op_family family = node_family(node);
    if (node_has(node, OP_TOLD_SHAPE)) return before_shaping(dimension, node_traits(node)->shape_input, birth);
    if (family == FAMILY_REDUCTION) return before_reduction(dimension);
    if (node_math(node) == MATH_MATMUL && from_end >= -2) return before_product(dimension, from_end);
    int rank = dimension.value->shape->rank;
    if (node_math(node) == MATH_CONVOLUTION && dimension.axis == node_channel_axis(node, rank))
        return input_axis(step, 1, node_filter_output_axis(node, rank), dimension_size(dimension));
    struct axis_list order;
    if (node_math(node) == MATH_TRANSPOSE && step_axes(step, rank, &order) && order.count == rank)
        return input_axis(step, 0, order.axes[dimension.axis], dimension_size(dimension));
    if (node_math(node) == MATH_GATHER && dimension.axis < input_shape(step, 1)->rank) {
        struct dimension of_indices = input_axis(step, 1, dimension.axis, dimension_size(dimension));
        if (of_indices.value) return of_indices;
    }
    if (family == FAMILY_TAKE || node_flow(node) == FLOW_CONSTANT || node_math(node) == MATH_ONE_HOT)
        *birth = BIRTH_FIXED;
    return matching_axis(dimension, family == FAMILY_ELEMENTWISE);
}

// What a pipeline has put together is as free as a feed.
static bool is_batch_of_data(const struct trace_value *value) {
    return !value->copy_of && (value->delivery.lineage || node_purpose(value->step->node) == PURPOSE_READ_ITERATOR);
}

static enum birth birth_of_feed(struct dimension dimension) {
    struct edge name = dimension.value->name;
    const struct attr *components = attr_list(name.node, "output_shapes", ATTR_SHAPE);
    const struct shape *declared =
        name.slot < components->count ? &components->shapes[name.slot] : attr_shape(name.node, "shape");
    if (dimension.axis < declared->rank && declared->dims[dimension.axis] >= 0) return BIRTH_FIXED;
    return dimension.axis ? BIRTH_FED : BIRTH_BATCH;
}

struct lineage trace_dimension(struct dimension dimension) {
    struct lineage lineage = {.first = dimension};
    for (struct dimension before = dimension; before.value;) {
        lineage.first = before;
        struct trace_value *value = before.value;
        lineage.birth = BIRTH_FIXED;
        if (value_is_version(value) || !value->step || value->injected) break;
        if (value->step->fed || is_batch_of_data(value)) {
            lineage.birth = birth_of_feed(before);
            if (lineage.moved.value && !before.axis != !dimension.axis) lineage.birth = BIRTH_MOVED;
            break;
        }
        lineage.birth = BIRTH_COMPUTED;
        before =
            value->copy_of ? (struct dimension){value->copy_of, before.axis} : dimension_before(before, &lineage.birth);
        bool moves = before.value && !before.axis != !lineage.first.axis &&
                     !NODE_COMPUTES(value->step->node, MATH_UNIT_AXES, MATH_STACK, MATH_RESHAPE, MATH_FILL);
        if (moves && !lineage.moved.value) lineage.moved = lineage.first;
    }
    return lineage;
}
