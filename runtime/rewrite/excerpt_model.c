#include "runtime/rewrite/excerpt_model.h"

#include "runtime/graph/builder.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"
#include "runtime/rewrite/copy.h"
#include "runtime/rewrite/edit.h"
#include "runtime/state/variable.h"

#include <ctype.h>

void excerpt_model_free(struct excerpt_model *made) {
    model_free(made->model);
    free(made->nodes);
}

struct excerpt_maker {
    const struct excerpt *excerpt;
    struct model *model;
    struct node **nodes;
    bool *needed; // by piece
    bool leaves_sizes_open;
    struct strmap repeats; // a name that was wanted more than once, to the number that it was last given
};

static void excerpt_maker_free(struct excerpt_maker *maker) {
    free(maker->needed);
    strmap_free(&maker->repeats);
}

// What is needed

static gdbg_status *find_needed_pieces(struct excerpt_maker *maker) {
    const struct excerpt *excerpt = maker->excerpt;
    AUTO_FREE piece_list pending = {0};
    for (size_t i = 0; i < excerpt->inits.count; i++) TRY(VEC_PUSH(&pending, excerpt->inits.items[i]));
    for (size_t r = 0; r < excerpt->runs.count; r++) {
        const struct excerpt_run *run = &excerpt->runs.items[r];
        for (size_t i = 0; i < run->fetches.count; i++) TRY(VEC_PUSH(&pending, run->fetches.items[i].piece));
        for (size_t i = 0; i < run->targets.count; i++) TRY(VEC_PUSH(&pending, run->targets.items[i]));
    }
    while (pending.count) {
        size_t index = pending.items[--pending.count];
        const struct excerpt_piece *piece = &excerpt->pieces.items[index];
        if (maker->needed[index]) continue;
        maker->needed[index] = true;
        for (int i = 0; i < piece->input_count; i++) TRY(VEC_PUSH(&pending, piece->inputs[i].piece));
        for (int i = 0; i < piece->control_count; i++) TRY(VEC_PUSH(&pending, piece->controls[i]));
    }
    return NULL;
}

// `called` holds the names of the functions found so far, whose nodes are all `pending` or have been.
static gdbg_status *find_called(const struct excerpt_maker *maker, struct strmap *called) {
    AUTO_FREE node_list pending = {0};
    for (size_t i = 0; i < maker->excerpt->pieces.count; i++) {
        const struct excerpt_piece *piece = &maker->excerpt->pieces.items[i];
        if (maker->needed[i] && piece->kind == PIECE_NODE) TRY(VEC_PUSH(&pending, piece->source.node));
    }
    while (pending.count) {
        const struct node *node = pending.items[--pending.count];
        const struct graph *callee = NULL;
        for (int i = 0; (callee = node_callee(node, i)); i++) {
            if (strmap_get(called, bytes_of(callee->name))) continue;
            TRY(strmap_put(called, bytes_of(callee->name), called));
            for (size_t k = 0; k < callee->nodes.count; k++) TRY(VEC_PUSH(&pending, callee->nodes.items[k]));
        }
    }
    return NULL;
}

static bool stays(const struct graph *graph, const struct strmap *called) {
    return graph->name && strmap_get(called, bytes_of(graph->name));
}

// Leaves the copy of the whole model with an empty main graph, and the functions that the pieces call.
static gdbg_status *clear_out(const struct excerpt_maker *maker) {
    struct model *model = maker->model;
    SCOPED(strmap) called = {0};
    TRY(find_called(maker, &called));
    size_t count = 0;
    for (size_t i = 0; i < model->inner_values.count; i++) {
        if (stays(model->inner_values.items[i].tensor.node->graph, &called))
            model->inner_values.items[count++] = model->inner_values.items[i];
    }
    model->inner_values.count = count;
    count = 0;
    for (size_t id = 0; id < model->nodes.count; id++) {
        struct node *node = model->nodes.items[id];
        if (stays(node->graph, &called)) model->nodes.items[node->id = (int)count++] = node;
    }
    model->nodes.count = count;
    count = 0;
    for (size_t i = 0; i < model->functions.count; i++) {
        struct graph *function = model->functions.items[i];
        if (stays(function, &called))
            model->functions.items[count++] = function;
        else
            graph_free(function);
    }
    model->functions.count = count;
    model->main.nodes.count = model->inputs.count = model->outputs.count = 0;
    strmap_clear(&model->main.by_name);
    strmap_clear(&model->main.by_value);
    text_free(&model->outline); // what it says of the whole model is not true of a part
    return NULL;
}

// Names

// A function's arguments and nodes may have names that TensorFlow takes in no graph.
static const char *tensorflow_name(struct arena *arena, struct edge source) {
    const char *stem = source.node->name + strspn(source.node->name, "_/->");
    char *name = source.slot > 0 ? arena_printf(arena, "%s_%d", stem, source.slot)
                                 : arena_printf(arena, "%s", *stem ? stem : "x");
    for (char *c = name; c && *c; c++) {
        if (!isalnum((unsigned char)*c) && !strchr("_./->", *c)) *c = '_';
    }
    return name;
}

enum { AS_NODE = 1, AS_VALUE = 2 };

static bool is_taken(const struct graph *graph, const char *name, unsigned uses) {
    return ((uses & AS_NODE) && graph_node(graph, bytes_of(name))) ||
           ((uses & AS_VALUE) && graph_value(graph, bytes_of(name)).node);
}

static gdbg_status *choose_name(struct excerpt_maker *maker, const char *wanted, unsigned uses, const char **out) {
    struct model *model = maker->model;
    TRY(ALLOCATED(*out = wanted));
    if (!is_taken(&model->main, wanted, uses)) return NULL;
    int *number = strmap_get(&maker->repeats, bytes_of(wanted));
    if (!number) {
        if (!(number = arena_zeroed(&model->arena, 1, sizeof *number))) return status_no_memory();
        TRY(strmap_put(&maker->repeats, bytes_of(wanted), number));
    }
    while (is_taken(&model->main, *out, uses))
        TRY(ALLOCATED(*out = arena_printf(&model->arena, "%s_%d", wanted, ++*number)));
    return NULL;
}

static gdbg_status *name_values(struct excerpt_maker *maker, struct node *node, const char *const *wanted) {
    const char **names = NULL;
    TRY(ARENA_NEW(&maker->model->arena, names, node->output_count));
    for (int slot = 0; slot < node->output_count; slot++) TRY(choose_name(maker, wanted[slot], AS_VALUE, &names[slot]));
    return model_name_outputs(maker->model, &maker->model->main, node, names);
}

// Nodes

// One names nodes that may be gone, and the other shapes that may have changed.
static gdbg_status *drop_stale_attrs(struct model *model, struct node *node) {
    struct attr *attrs = NULL;
    TRY(ARENA_NEW(&model->arena, attrs, node->attr_count));
    int count = 0;
    for (int i = 0; i < node->attr_count; i++) {
        const char *name = node->attrs[i].name;
        if (strcmp(name, "_class") != 0 && strcmp(name, "_output_shapes") != 0) attrs[count++] = node->attrs[i];
    }
    node->attrs = attrs;
    node->attr_count = count;
    return NULL;
}

static gdbg_status *add_copy(struct excerpt_maker *maker, const struct excerpt_piece *piece, struct node **out) {
    struct model *model = maker->model;
    const struct node *source = piece->source.node;
    const char *name = source->output_names ? source->name : tensorflow_name(&model->arena, (struct edge){source});
    TRY(choose_name(maker, name, AS_NODE, &name));
    TRY(model_new_node(model, &model->main, name, out));
    struct node *node = *out, bare = *node;
    *node = *source;
    node->name = bare.name;
    node->graph = bare.graph;
    node->device = bare.device; // whoever gets the file may not have the one that it asked for
    node->id = bare.id;
    TRY(drop_stale_attrs(model, node));
    if (source->output_names) TRY(name_values(maker, node, source->output_names));
    if (source->output_names && node_is_model_input(source))
        TRY(VEC_PUSH(&model->inputs, (struct declared_value){{node}, *attr_shape(node, "shape")}));
    if (!piece->value) return NULL;
    if (node_is_variable(source)) return node_set_attr(model, node, "shape", ATTR_SHAPE, &piece->value->shape);
    return node_set_attr(model, node, "value", ATTR_TENSOR, &(struct literal){piece->value->shape, piece->value});
}

// A node with one output, which has the source lines of what it stands for.
static gdbg_status *add_new(struct excerpt_maker *maker, const struct node *source, const char *name, const char *op,
                            enum dtype dtype, struct node **out) {
    struct model *model = maker->model;
    bool is_onnx = model_names_values(model);
    TRY(choose_name(maker, name, AS_NODE | AS_VALUE, &name));
    TRY(model_new_node(model, &model->main, name, out));
    struct node *node = *out;
    TRY(model_find_op(model, (struct opset){is_onnx ? DIALECT_ONNX_GRAPH : DIALECT_TENSORFLOW}, op, &node->op));
    node->stack = source->stack;
    node->output_count = 1;
    TRY(ALLOCATED(node->outputs = arena_copy(&model->arena, &(struct port){dtype}, 1, sizeof *node->outputs)));
    return is_onnx ? name_values(maker, node, &name)
                   : node_set_attr(model, node, "dtype", ATTR_TYPE, &(int64_t){dtype});
}

// What is so of all the values that the piece is fed. The dtype is DT_INVALID if there are none.
static void describe_feeds(const struct excerpt_maker *maker, size_t piece, enum dtype *dtype, struct shape *shape) {
    for (size_t r = 0; r < maker->excerpt->runs.count; r++) {
        const piece_value_list *feeds = &maker->excerpt->runs.items[r].feeds;
        for (size_t i = 0; i < feeds->count; i++) {
            const gdbg_tensor *value = feeds->items[i].value;
            if (feeds->items[i].piece != piece) continue;
            if (!*dtype) *shape = value->shape;
            *dtype = value->dtype;
            if (shape->rank != value->shape.rank) shape->rank = SHAPE_UNKNOWN;
            for (int axis = 0; axis < shape->rank; axis++) {
                if (maker->leaves_sizes_open || shape->dims[axis] != value->shape.dims[axis])
                    shape->dims[axis] = SHAPE_UNKNOWN;
            }
        }
    }
}

static gdbg_status *add_input(struct excerpt_maker *maker, size_t piece, struct node **out) {
    struct model *model = maker->model;
    struct edge source = maker->excerpt->pieces.items[piece].source;
    enum dtype dtype = DT_INVALID;
    struct shape shape = {0};
    describe_feeds(maker, piece, &dtype, &shape);
    if (!dtype || dtype_kind(dtype) == KIND_OPAQUE)
        return INVALID("the value of '%s' cannot be kept in a file", source.node->name);
    if (!model_names_values(model)) {
        TRY(add_new(maker, source.node, tensorflow_name(&model->arena, source), "Placeholder", dtype, out));
        return node_set_attr(model, *out, "shape", ATTR_SHAPE, &shape);
    }
    TRY(add_new(maker, source.node, source.node->output_names[source.slot], "Input", dtype, out));
    return VEC_PUSH(&model->inputs, (struct declared_value){{*out}, shape});
}

static gdbg_status *add_piece(struct excerpt_maker *maker, size_t index) {
    const struct excerpt_piece *piece = &maker->excerpt->pieces.items[index];
    const struct node *source = piece->source.node;
    if (piece->kind == PIECE_NODE) return add_copy(maker, piece, &maker->nodes[index]);
    if (piece->kind == PIECE_INPUT) return add_input(maker, index, &maker->nodes[index]);
    const char *name = arena_printf(&maker->model->arena, "%s/read", maker->nodes[piece->inputs[0].piece]->name);
    return add_new(maker, source, name, "ReadVariableOp", attr_type(source, "dtype"), &maker->nodes[index]);
}

static gdbg_status *wire(const struct excerpt_maker *maker, const struct excerpt_piece *piece, struct node *node) {
    node->input_count = piece->input_count;
    node->control_count = piece->control_count;
    TRY(ARENA_NEW(&maker->model->arena, node->inputs, piece->input_count));
    TRY(ARENA_NEW(&maker->model->arena, node->controls, piece->control_count));
    for (int i = 0; i < piece->input_count; i++)
        node->inputs[i] = (struct edge){maker->nodes[piece->inputs[i].piece], piece->inputs[i].slot};
    for (int i = 0; i < piece->control_count; i++) node->controls[i] = maker->nodes[piece->controls[i]];
    return NULL;
}

static gdbg_status *declare_outputs(const struct excerpt_maker *maker) {
    struct model *model = maker->model;
    for (size_t r = 0; model_names_values(model) && r < maker->excerpt->runs.count; r++) {
        const struct excerpt_run *run = &maker->excerpt->runs.items[r];
        for (size_t i = 0; i < run->fetches.count; i++) {
            struct edge output = {maker->nodes[run->fetches.items[i].piece], run->fetches.items[i].slot};
            size_t at = 0;
            while (at < model->outputs.count && !edge_equal(model->outputs.items[at].tensor, output)) at++;
            if (at == model->outputs.count)
                TRY(VEC_PUSH(&model->outputs, (struct declared_value){output, {SHAPE_UNKNOWN}}));
        }
    }
    return NULL;
}

gdbg_status *excerpt_make_model(const struct excerpt *excerpt, bool leaves_sizes_open, struct excerpt_model *out) {
    size_t count = excerpt->pieces.count;
    TRY(model_copy(excerpt->model, &out->model));
    TRY(NEW(out->nodes, count));
    SCOPED(excerpt_maker) maker = {excerpt, out->model, out->nodes, .leaves_sizes_open = leaves_sizes_open};
    TRY(NEW(maker.needed, count));
    TRY(find_needed_pieces(&maker));
    TRY(clear_out(&maker));
    // The copies come first, so that it is they that keep their names.
    for (int are_copies = true; are_copies >= 0; are_copies--) {
        for (size_t i = 0; i < count; i++) {
            if (maker.needed[i] && (excerpt->pieces.items[i].kind == PIECE_NODE) == are_copies)
                TRY(add_piece(&maker, i));
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (maker.needed[i]) TRY(wire(&maker, &excerpt->pieces.items[i], maker.nodes[i]));
    }
    return out->model->main.nodes.count ? declare_outputs(&maker) : INVALID("nothing is left to run");
}
