#include "src/job/input_purposes.h"

#include "runtime/graph/node_traits.h"
#include "src/job/graph_hints.h"

enum {
    MOST_FOLLOWED = 32, // forms of one input
    MOST_SCALES = 4,    // in one input
};

// What the nodes that read an input do with it, in whatever dtype and shape.
struct input_readers {
    struct text words; // the input's name, and the ops' names for it, each between spaces
    int64_t rows;
    bool is_added, is_divisor, counts_steps;
    int joined_axis; // of the input as it is, or -1
};

static void input_readers_free(struct input_readers *readers) { text_free(&readers->words); }

static bool only_reforms(const struct node *node) {
    return node_flow(node) == FLOW_IDENTITY || node_has(node, OP_KEEPS_ORDER) ||
           NODE_COMPUTES(node, MATH_CAST, MATH_RESHAPE, MATH_UNIT_AXES, MATH_TRANSPOSE);
}

// A table of weights may be stored in another type, or quantised. 0 if it is no such table.
static int64_t table_rows(const struct node *gather) {
    struct edge table = gather->inputs[0];
    if (node_family(table.node) != FAMILY_MOVE && table.node->input_count &&
        node_flow(table.node->inputs[0].node) == FLOW_CONSTANT)
        table = table.node->inputs[0];
    struct shape shape = declared_shape(table);
    int axis = 0;
    bool is_table = node_flow(table.node) == FLOW_CONSTANT && shape.rank == 2 &&
                    status_ok(shape_axis(attr_int(gather, "axis"), shape.rank, &axis));
    return is_table ? MAX(shape.dims[axis], 0) : 0;
}

static void note_reader(struct input_readers *readers, const struct node *node, int input) {
    text_printf(&readers->words, "%s ", node_input_name(node, input));
    int64_t rows = node_math(node) == MATH_GATHER && input == 1 ? table_rows(node) : 0;
    if (rows && (!readers->rows || rows < readers->rows)) readers->rows = rows;
    readers->is_added |= node_math(node) == MATH_ADD || strcmp(node_input_name(node, input), "attn_mask") == 0;
    readers->is_divisor |= node_math(node) == MATH_DIVIDE && input == 1;
    readers->counts_steps |= node_attr(node, "body") && strcmp(node_input_name(node, input), "M") == 0;
}

static gdbg_status *find_readers(const struct declared_value *input, const struct consumers *consumers,
                                 struct input_readers *readers) {
    text_printf(&readers->words, " %s ", input->tensor.node->name);
    AUTO_FREE node_list forms = {0};
    TRY(VEC_PUSH(&forms, input->tensor.node));
    for (size_t next = 0; next < MIN(forms.count, MOST_FOLLOWED); next++) {
        size_t count = 0;
        const struct neighbour *takers = consumers_of(consumers, forms.items[next], &count);
        for (size_t i = 0; i < count; i++) {
            const struct node *node = takers[i].node;
            if (node->defect || takers[i].is_control) continue;
            for (int port = 0; port < node->input_count; port++) {
                if (node->inputs[port].node == forms.items[next]) note_reader(readers, node, port);
            }
            if (node->inputs[0].node != forms.items[next]) continue;
            if (only_reforms(node)) TRY(VEC_PUSH(&forms, node));
            if (next == 0 && node_math(node) == MATH_CONCAT &&
                !node_is_model_input(node->inputs[node->input_count - 1].node))
                status_free(shape_axis(attr_int(node, "axis"), MAX(input->shape.rank, 0), &readers->joined_axis));
        }
    }
    return text_status(&readers->words);
}

#define MENTIONS(readers, ...) mentions(readers, (const char *const[]){__VA_ARGS__, NULL})
static bool mentions(const struct input_readers *readers, const char *const *words) {
    while (*words && !strcasestr(readers->words.data, *words)) words++;
    return *words;
}

// An encoder's keys and values are passed again unchanged, and so do not grow. -1 if it is no cache.
static int cache_axis(const struct shape *shape, const struct input_readers *readers) {
    bool is_named_so = MENTIONS(readers, "past", "cache") && !MENTIONS(readers, "encoder", "cross");
    if (readers->joined_axis > 0 && shape->dims[readers->joined_axis] < 0 && (is_named_so || shape->rank >= 4))
        return shape->rank >= 3 && (is_named_so || readers->joined_axis == shape->rank - 2) ? readers->joined_axis : -1;
    for (int axis = shape->rank - 1; is_named_so && shape->rank >= 3 && axis > 0; axis--) {
        if (shape->dims[axis] < 0) return axis;
    }
    return -1;
}

static enum input_use use_of_floats(const struct shape *shape, const struct input_readers *readers) {
    if (MENTIONS(readers, "mask")) return readers->is_added ? USE_HIDING_MASK : USE_KEEPING_MASK;
    bool is_small = shape_is_known(shape) && shape->rank <= 1 && shape_span(shape, 0, shape->rank) <= MOST_SCALES;
    return is_small && (readers->is_divisor || MENTIONS(readers, "scale", "speed", "temperature")) ? USE_SCALE
                                                                                                   : USE_UNKNOWN;
}

static enum input_use use_of_lengths(const struct input_readers *readers) {
    if (MENTIONS(readers, "seqlens_k")) return USE_LAST_POSITION;
    if (MENTIONS(readers, "total")) return USE_TOTAL_LENGTH;
    return MENTIONS(readers, "past") ? USE_PAST_LENGTH : USE_LENGTHS;
}

static enum input_use use_of_integers(const struct shape *shape, const struct input_readers *readers) {
    if (readers->counts_steps) return USE_STEPS;
    if (MENTIONS(readers, "position", "pos_id") && shape->rank >= 1) return USE_POSITIONS;
    if (MENTIONS(readers, "token_type", "type_id", "segment")) return USE_TOKEN_TYPES;
    if (readers->rows) return USE_ROWS;
    if (MENTIONS(readers, "mask")) return USE_KEEPING_MASK;
    if (MENTIONS(readers, " sr ", "sample_rate", "sampling_rate")) return USE_SAMPLE_RATE;
    return MENTIONS(readers, "length", "_len", "lens") && shape->rank <= 2 ? use_of_lengths(readers) : USE_UNKNOWN;
}

gdbg_status *input_purpose_of(const struct declared_value *input, const struct consumers *consumers,
                              struct input_purpose *out) {
    SCOPED(input_readers) readers = {.joined_axis = -1};
    TRY(find_readers(input, consumers, &readers));
    enum dtype dtype = edge_dtype(input->tensor);
    *out = (struct input_purpose){USE_UNKNOWN, readers.rows, cache_axis(&input->shape, &readers)};
    if (dtype_is_float(dtype)) out->use = use_of_floats(&input->shape, &readers);
    if (dtype_is_float(dtype) && !out->use && out->axis >= 0) out->use = USE_CACHE;
    if (dtype_is_integer(dtype)) out->use = use_of_integers(&input->shape, &readers);
    if (dtype == DT_BOOL && MENTIONS(&readers, "mask"))
        out->use = MENTIONS(&readers, "pad") ? USE_HIDING_MASK : USE_KEEPING_MASK;
    return NULL;
}
