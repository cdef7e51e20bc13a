#include "runtime/import/derive/derive.h"

#include "runtime/import/derive/counting_loop.h"
#include "runtime/import/derive/gradient.h"

#define DERIVED "_derived" // marks a node whose attribute names the written function

bool op_is_derived(const char *op) { return strcmp(op, "SymbolicGradient") == 0 || strcmp(op, "For") == 0; }

struct deriver {
    struct model *model;
    const struct strmap *gradients;
    struct strmap failures; // from the name of a gradient that could not be written, to why
    struct arena arena;
};

static void deriver_free(struct deriver *deriver) {
    strmap_free(&deriver->failures);
    arena_free(&deriver->arena);
}

// Other nodes may share the attributes, so they are copied.
static gdbg_status *redirect(struct model *model, struct node *node, const char *attr_name, const char *function) {
    static const int64_t yes = 1;
    struct attr *attrs = NULL;
    TRY(ARENA_NEW(&model->arena, attrs, node->attr_count + 1));
    for (int i = 0; i < node->attr_count; i++) {
        attrs[i] = node->attrs[i];
        if (strcmp(attrs[i].name, attr_name) == 0) TRY(attr_of_function(model, attr_name, function, &attrs[i]));
    }
    attrs[node->attr_count++] = (struct attr){DERIVED, ATTR_BOOL, .count = 1, .ints = &yes};
    node->attrs = attrs;
    return NULL;
}

static gdbg_status *derive_loop(struct deriver *deriver, struct node *node) {
    SCOPED(function_writer) writer = {deriver->model};
    const char *name = arena_printf(&deriver->arena, "%s-for%d", attr_string(node, "body").data, node->id);
    TRY(ALLOCATED(name));
    TRY(model_add_function(deriver->model, name, &writer.function));
    writer.function->signature.stateful = true;
    TRY(counting_loop_write(&writer, node));
    return redirect(deriver->model, node, "body", name);
}

// Makes a function of the one op that a SymbolicGradient names.
static gdbg_status *wrap_op(struct deriver *deriver, const struct node *node, const struct graph **out) {
    SCOPED(function_writer) writer = {deriver->model};
    AUTO_VEC(struct attr) attrs = {0};
    AUTO_VEC(struct formula_term) args = {0};
    const struct op_def *op = NULL;
    const char *op_name = attr_string(node, "f").data, *call = NULL;
    TRY(model_find_op(deriver->model, (struct opset){0}, op_name, &op));
    if (!op->known || op_is_derived(op_name)) return INVALID("the model has no function named '%.100s'", op_name);
    const char *name = arena_printf(&deriver->arena, "%s-%d", op_name, node->id);
    TRY(ALLOCATED(name));
    TRY(model_add_function(deriver->model, name, &writer.function));
    writer_begin(&writer, "forward", NULL, DT_FLOAT32);
    for (int i = 0; i < node->attr_count; i++) {
        struct attr attr = node->attrs[i];
        if (!bytes_start_with(bytes_of(attr.name), bytes_of(DIFFERENTIATED_ATTR))) continue;
        attr.name += strlen(DIFFERENTIATED_ATTR);
        TRY(VEC_PUSH(&attrs, attr));
    }
    for (int i = 0; i < node->output_count; i++) {
        TRY(VEC_PUSH(&args, (struct formula_term){0}));
        TRY(writer_arg(&writer, node->input_ports[i].dtype, &args.items[i], "input_%d", i));
    }
    TRY(writer_node(&writer, op_name, args.items, args.count, attrs.items, attrs.count, &call));
    if (op->output_count == 0 ||
        (!op->outputs[0].count_attr && op->output_count != node->input_count - node->output_count))
        return INVALID("%s has %d outputs, but is given %d gradients", op_name, op->output_count,
                       node->input_count - node->output_count);
    for (int i = node->output_count; i < node->input_count; i++) {
        struct formula_term result;
        TRY(writer_output(&writer, call, i - node->output_count, node->input_ports[i].dtype, &result));
        TRY(writer_result(&writer, result));
    }
    *out = writer.function;
    return model_link(deriver->model);
}

static gdbg_status *write_gradient(struct deriver *deriver, const struct node *node, const struct graph *forward,
                                   const char *name) {
    SCOPED(function_writer) writer = {deriver->model};
    TRY(model_add_function(deriver->model, name, &writer.function));
    writer.function->signature.stateful = forward->signature.stateful;
    gdbg_status *status = status_prefix(gradient_write(&writer, forward, node), "the gradient of '%s'", forward->name);
    char *why = status ? arena_string(&deriver->arena, bytes_of(status->message)) : NULL;
    if (why) status_free(strmap_put(&deriver->failures, bytes_of(name), why));
    return status;
}

static gdbg_status *derive_gradient(struct deriver *deriver, struct node *node) {
    struct model *model = deriver->model;
    const char *name = strmap_get(deriver->gradients, attr_string(node, "f"));
    if (name) return redirect(model, node, "f", name);
    const struct graph *forward = model_function(model, attr_string(node, "f"));
    if (node->input_count <= node->output_count) return INVALID("it is given no gradients");
    if (!forward) TRY(wrap_op(deriver, node, &forward));
    if (forward->args.count != (size_t)node->output_count)
        return INVALID("the function '%s' has %zu arguments, not %d", forward->name, forward->args.count,
                       node->output_count);
    TRY(ALLOCATED(name = arena_printf(&deriver->arena, "%s-gradient", forward->name)));
    const char *failure = strmap_get(&deriver->failures, bytes_of(name));
    if (failure) return INVALID("%s", failure);
    if (!model_function(model, bytes_of(name))) TRY(write_gradient(deriver, node, forward, name));
    return redirect(model, node, "f", name);
}

// What is written may hold more such nodes, which come later in the model.
gdbg_status *model_derive_functions(struct model *model, size_t first, const struct strmap *gradients) {
    SCOPED(deriver) deriver = {model, gradients};
    for (size_t id = first; id < model->nodes.count; id++) {
        struct node *node = model->nodes.items[id];
        if (node->defect || !op_is_derived(node->op->name) || !node->op->attr_count || attr_bool(node, DERIVED))
            continue;
        bool is_loop = op_find_attr(node->op, "body");
        TRY(model_note_defect(model, node, is_loop ? derive_loop(&deriver, node) : derive_gradient(&deriver, node)));
        TRY(model_link(model));
    }
    return NULL;
}
