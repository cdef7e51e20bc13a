// Smaller tensors. Nothing says which axes of different tensors belong together, but they have the same size: so sets
// of such axes are halved at once, and a set that does not belong together simply fails to run.
#include "src/reduce/trials.h"

#include "runtime/graph/node_traits.h"
#include "runtime/tensor/strided.h"

enum { MOST_AXES_IN_ANY_SET = 4 };

// The tensors of an excerpt of one run: its feeds, its variables and its constants.
typedef VEC(gdbg_tensor **) data_list;

// A constant of integers is a shape or an axis, as a rule.
static gdbg_status *expand_constant(struct excerpt *excerpt, struct excerpt_piece *piece) {
    const struct node *node = piece->source.node;
    if (piece->kind != PIECE_NODE || node_flow(node) != FLOW_CONSTANT || node_is_model_input(node)) return NULL;
    const struct attr *value = node_attr(node, "value");
    if (!value || value->kind != ATTR_TENSOR || value->count != 1 || !dtype_is_float(value->tensors->stored->dtype))
        return NULL;
    AUTO(gdbg_tensor) whole = NULL;
    TRY(literal_expand(value->tensors, &whole));
    piece->value = whole;
    return excerpt_hold(excerpt, whole);
}

static gdbg_status *list_data(struct model_reducer *reducer, struct excerpt *excerpt, data_list *out) {
    TRY(reducer_excerpt(reducer, excerpt));
    piece_value_list *feeds = &excerpt->runs.items[0].feeds;
    for (size_t i = 0; i < feeds->count; i++) TRY(VEC_PUSH(out, &feeds->items[i].value));
    for (size_t i = 0; i < excerpt->pieces.count; i++) {
        TRY(expand_constant(excerpt, &excerpt->pieces.items[i]));
        if (excerpt->pieces.items[i].value) TRY(VEC_PUSH(out, &excerpt->pieces.items[i].value));
    }
    return NULL;
}

struct data_axis {
    size_t tensor; // in the list of data
    int axis, from_end;
    int64_t size;
};
typedef VEC(struct data_axis) data_axis_list;

// The first axes of all come first: the batch.
static gdbg_status *list_axes(struct model_reducer *reducer, data_axis_list *out) {
    SCOPED(excerpt) excerpt = {0};
    AUTO_FREE data_list data = {0};
    TRY(list_data(reducer, &excerpt, &data));
    out->count = 0;
    for (int axis = 0; axis < MAX_RANK; axis++) {
        for (size_t i = 0; i < data.count; i++) {
            const struct shape *shape = &(*data.items[i])->shape;
            if (axis < shape->rank)
                TRY(VEC_PUSH(out, (struct data_axis){i, axis, shape->rank - axis, shape->dims[axis]}));
        }
    }
    return NULL;
}

static gdbg_status *slice(struct excerpt *excerpt, gdbg_tensor **tensor, int axis, int64_t first, int64_t size) {
    const gdbg_tensor *whole = *tensor;
    struct shape shape = whole->shape;
    shape.dims[axis] = size;
    int64_t steps[MAX_RANK];
    strided_dense_steps(&whole->shape, steps);
    struct strided_box box = {shape.rank};
    for (int i = 0; i < shape.rank; i++) box.axes[i] = (struct strided_axis){shape.dims[i], .from_step = steps[i]};
    strided_pack(&box);
    AUTO(gdbg_tensor) part = NULL;
    TRY(tensor_new(whole->dtype, &shape, &part));
    if (part->count)
        strided_copy(NULL, part->data, tensor_element(whole, (size_t)(first * steps[axis])), dtype_size(whole->dtype),
                     &box);
    TRY(tensor_seal(part));
    *tensor = part;
    return excerpt_hold(excerpt, part);
}

// Cuts the axes of `set`, which have one size, down to a stretch.
static gdbg_status *try_stretch(struct model_reducer *reducer, const data_axis_list *set, int64_t first, int64_t size,
                                bool *holds) {
    SCOPED(excerpt) excerpt = {0};
    AUTO_FREE data_list data = {0};
    TRY(list_data(reducer, &excerpt, &data));
    for (const struct data_axis *at = set->items; at < set->items + set->count; at++) {
        const struct shape *shape = at->tensor < data.count ? &(*data.items[at->tensor])->shape : SCALAR_SHAPE;
        if (at->axis >= shape->rank || shape->dims[at->axis] < first + size) return NULL; // the list has changed
        TRY(slice(&excerpt, data.items[at->tensor], at->axis, first, size));
    }
    return reducer_try(reducer, NULL, &excerpt, holds);
}

static gdbg_status *halve(struct model_reducer *reducer, const data_axis_list *set, bool *has_shrunk) {
    bool holds = true;
    for (int64_t size = set->items[0].size; holds && size > 1;) {
        int64_t half = CEIL_DIV(size, 2);
        holds = false;
        TRY(try_stretch(reducer, set, 0, half, &holds));
        if (!holds) TRY(try_stretch(reducer, set, size - half, half, &holds));
        *has_shrunk |= holds;
        size = half;
    }
    return NULL;
}

// Whether an axis of the leader's size is in the set numbered `choice`. `rank` counts the others of that size. With few
// of those, each combination is a set; else those at the leader's place from either end are, and all, and none.
static bool is_in_set(struct data_axis leader, struct data_axis other, size_t rank, size_t count, unsigned choice) {
    if (count < MOST_AXES_IN_ANY_SET) return ~choice >> rank & 1;
    return choice == 0 ? other.axis == leader.axis : choice == 1 ? other.from_end == leader.from_end : choice == 2;
}

// Tries the sets that have the axis `leader`, and none before it, until one shrinks.
static gdbg_status *shrink_axis(struct model_reducer *reducer, const data_axis_list *axes, size_t leader,
                                bool *has_shrunk) {
    size_t count = 0;
    for (size_t i = leader + 1; i < axes->count; i++) count += axes->items[i].size == axes->items[leader].size;
    unsigned choices = count < MOST_AXES_IN_ANY_SET ? 1U << count : 4;
    for (unsigned choice = 0; choice < choices && !*has_shrunk; choice++) {
        AUTO_FREE data_axis_list set = {0};
        TRY(VEC_PUSH(&set, axes->items[leader]));
        for (size_t i = leader + 1, rank = 0; i < axes->count; i++) {
            if (axes->items[i].size == set.items[0].size &&
                is_in_set(set.items[0], axes->items[i], rank++, count, choice))
                TRY(VEC_PUSH(&set, axes->items[i]));
        }
        TRY(halve(reducer, &set, has_shrunk));
    }
    return NULL;
}

gdbg_status *shrink_data(struct model_reducer *reducer) {
    enum { MOST_LEADERS = 64 }; // a model that is still large has little more to lose
    AUTO_FREE data_axis_list axes = {0};
    if (reducer->current->size.runs > 1) return NULL;
    TRY(list_axes(reducer, &axes));
    for (size_t leader = 0, tried = 0; leader < axes.count && tried < MOST_LEADERS;) {
        bool has_shrunk = false;
        if (axes.items[leader].size > 1) {
            tried++;
            TRY(shrink_axis(reducer, &axes, leader, &has_shrunk));
        }
        if (has_shrunk) TRY(list_axes(reducer, &axes));
        leader += !has_shrunk;
    }
    return NULL;
}
