#include "runtime/kernels/onnx/control/sequence.h"

#include "base/interrupt.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/onnx/control/pieces.h"
#include "runtime/kernels/onnx/onnx.h"

#include <inttypes.h>

// It holds its items as a list does.
static gdbg_status *sequence_copy(struct object *to, const struct object *from) { return list_type.copy(to, from); }
static void sequence_destroy(struct object *object) { list_type.destroy(object); }
static size_t sequence_weigh_news(const struct object *object, const struct object *earlier) {
    return list_type.weigh_news(object, earlier);
}

// "3 of float32: [2], [5], [1]".
static void sequence_describe(const struct object *object, struct text *out) {
    enum { MOST_LISTED = 6 };
    const struct variant *sequence = (const struct variant *)object;
    text_printf(out, "%zu of %s", sequence->elements.count, dtype_name(sequence->dtype));
    for (size_t i = 0; i < MIN(sequence->elements.count, MOST_LISTED); i++)
        text_printf(out, "%s%s", i ? ", " : ": ", SHAPE_TEXT(&sequence->elements.items[i]->shape));
    if (sequence->elements.count > MOST_LISTED) text_add(out, ", ...");
}

const struct object_type sequence_type = {"sequence",       sizeof(struct variant), sequence_copy,
                                          sequence_destroy, sequence_describe,      .weigh_news = sequence_weigh_news};

gdbg_status *sequence_new(enum dtype dtype, gdbg_tensor *const *items, size_t count, gdbg_tensor **out) {
    AUTO(variant) sequence = variant_new(&sequence_type);
    TRY(ALLOCATED(sequence));
    sequence->dtype = dtype;
    TRY(tensor_vector_extend(&sequence->elements, items, count));
    return tensor_from(DT_VARIANT, SCALAR_SHAPE, &sequence, out);
}

const struct tensor_vector *sequence_items(const gdbg_tensor *value) {
    const struct object *object = value->dtype == DT_VARIANT && value->count == 1 ? variant_objects(value)[0] : NULL;
    return object && object->type == &sequence_type ? &((const struct variant *)object)->elements : NULL;
}

static gdbg_status *input_items(const struct kernel_call *call, const struct tensor_vector **out) {
    const struct variant *sequence = NULL;
    TRY(variant_input(call, 0, &sequence_type, &sequence));
    enum dtype declared = port_element(call->node->input_ports[0]);
    if (declared && sequence->elements.count && sequence->dtype != declared)
        return INVALID("the sequence holds %s, not %s", dtype_name(sequence->dtype), dtype_name(declared));
    *out = &sequence->elements;
    return NULL;
}

// Single items

// The last place is the one that an omitted input means. Inserting has one more than there are items.
static gdbg_status *find_place(const struct kernel_call *call, int position, bool inserts, size_t *out) {
    const struct tensor_vector *items = NULL;
    TRY(input_items(call, &items));
    int64_t count = (int64_t)items->count, last = count - !inserts, place = last;
    if (last < 0) return INVALID("the sequence is empty");
    if (onnx_input(call, position)) TRY(kernel_int(call, onnx_input_index(call, position), &place));
    if (place < -count || place > last) {
        return INVALID("position must be from %" PRId64 " to %" PRId64 " in a sequence of %" PRId64 ", but is %" PRId64,
                       -count, last, count, place);
    }
    *out = (size_t)(place < 0 ? place + count : place);
    return NULL;
}

static gdbg_status *construct_compute(struct kernel_call *call) {
    return sequence_new(port_element(call->out_ports[0]), call->in, (size_t)call->in_count, &call->out[0]);
}

static gdbg_status *length_compute(struct kernel_call *call) {
    const struct tensor_vector *items = NULL;
    TRY(input_items(call, &items));
    return kernel_output_from(call, 0, SCALAR_SHAPE, &(int64_t){(int64_t)items->count});
}

static gdbg_status *at_compute(struct kernel_call *call) {
    size_t place = 0;
    TRY(find_place(call, 1, false, &place));
    kernel_forward(call, 0, sequence_items(call->in[0])->items[place]);
    return NULL;
}

static gdbg_status *insert_compute(struct kernel_call *call) {
    size_t place = 0;
    struct variant *sequence = NULL;
    TRY(find_place(call, 2, true, &place));
    TRY(variant_output_copy(call, &sequence));
    struct tensor_vector *items = &sequence->elements;
    TRY(tensor_vector_resize(items, items->count + 1));
    memmove(items->items + place + 1, items->items + place, (items->count - 1 - place) * sizeof(gdbg_tensor *));
    items->items[place] = tensor_retain(call->in[1]);
    return NULL;
}

static gdbg_status *erase_compute(struct kernel_call *call) {
    size_t place = 0;
    struct variant *sequence = NULL;
    TRY(find_place(call, 1, false, &place));
    TRY(variant_output_copy(call, &sequence));
    struct tensor_vector *items = &sequence->elements;
    tensor_release(items->items[place]);
    memmove(items->items + place, items->items + place + 1, (--items->count - place) * sizeof(gdbg_tensor *));
    return NULL;
}

// Splitting and joining

static gdbg_status *check_lengths(const int64_t *lengths, size_t count, int axis, int64_t size) {
    int64_t left = size;
    for (size_t i = 0; i < count; left -= lengths[i++]) {
        if (lengths[i] < 0 || lengths[i] > left)
            return INVALID("split[%zu] is %" PRId64 ", with %" PRId64 " of the %" PRId64 " along axis %d left", i,
                           lengths[i], left, size, axis);
    }
    return left ? INVALID("split adds up to %" PRId64 ", but axis %d has size %" PRId64, size - left, axis, size)
                : NULL;
}

static gdbg_status *split_input(const struct kernel_call *call, struct tensor_vector *out) {
    const gdbg_tensor *split = onnx_input(call, 1);
    struct tensor_piece piece = {.length = 1, .drops_axis = !split && !attr_int(call->node, "keepdims")};
    TRY(shape_axis(attr_int(call->node, "axis"), call->in[0]->shape.rank, &piece.axis));
    int64_t size = call->in[0]->shape.dims[piece.axis], each = 1;
    const int64_t *lengths = NULL;
    if (split && split->shape.rank) {
        TRY(kernel_expect_rank(call, 1, 1));
        TRY(kernel_ints(call, 1, &lengths));
        TRY(check_lengths(lengths, split->count, piece.axis, size));
    } else if (split) {
        TRY(kernel_int(call, 1, &each));
        if (each < 1) return INVALID("split must be positive, but is %" PRId64, each);
    }
    TRY(tensor_vector_resize(out,
                             split && split->shape.rank ? split->count : (size_t)(size / each + (size % each != 0))));
    for (size_t i = 0; i < out->count; i++, piece.begin += piece.length) {
        piece.length = lengths ? lengths[i] : MIN(each, size - piece.begin);
        TRY(interrupt_check());
        TRY(piece_cut(call, call->in[0], piece, &out->items[i]));
    }
    return NULL;
}

static gdbg_status *split_compute(struct kernel_call *call) {
    SCOPED(tensor_vector) pieces = {0};
    TRY(split_input(call, &pieces));
    return sequence_new(call->in[0]->dtype, pieces.items, pieces.count, &call->out[0]);
}

static gdbg_status *concat_compute(struct kernel_call *call) {
    const struct tensor_vector *items = NULL;
    TRY(input_items(call, &items));
    if (items->count == 0) return INVALID("the sequence is empty, so there is nothing to join");
    struct joining joining = {items->items, items->count, attr_int(call->node, "axis"),
                              attr_int(call->node, "new_axis") != 0};
    return pieces_join(call, &joining, &call->out[0]);
}

const struct kernel_def onnx_sequence_kernels[] = {
    {"ConcatFromSequence", DT_ANY, concat_compute, ALL_OPSETS, DEVICE_PASSES_ON},
    {"SequenceAt", DT_ANY, at_compute, ALL_OPSETS, DEVICE_PASSES_ON},
    {"SequenceConstruct", DT_ANY, construct_compute, ALL_OPSETS, DEVICE_PASSES_ON},
    {"SequenceEmpty", DT_ANY, construct_compute, ALL_OPSETS, DEVICE_PASSES_ON},
    {"SequenceErase", DT_ANY, erase_compute, ALL_OPSETS, DEVICE_PASSES_ON},
    {"SequenceInsert", DT_ANY, insert_compute, ALL_OPSETS, DEVICE_PASSES_ON},
    {"SequenceLength", DT_ANY, length_compute, ALL_OPSETS, DEVICE_PASSES_ON},
    {"SplitToSequence", DT_ANY, split_compute, ALL_OPSETS, DEVICE_PASSES_ON},
    {0},
};
