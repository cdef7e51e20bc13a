#include "runtime/import/derive/counting_loop.h"

enum { COUNTERS = 3 }; // the index, its limit and its step come before the values

// All three functions have the same arguments.
static gdbg_status *add_args(struct function_writer *writer, const struct node *node, struct formula_term **out) {
    static const char *const names[COUNTERS] = {"index", "limit", "delta"};
    writer_begin(writer, "for", NULL, DT_FLOAT32);
    TRY(ARENA_NEW(&writer->arena, *out, node->input_count + 1)); // with room for a control input
    for (int i = 0; i < node->input_count; i++) {
        enum dtype dtype = node->input_ports[i].dtype;
        TRY(i < COUNTERS ? writer_arg(writer, dtype, *out + i, "%s", names[i])
                         : writer_arg(writer, dtype, *out + i, "value_%d", i - COUNTERS));
    }
    return NULL;
}

// The results are a node's outputs from `first` on. The node runs even if there are none.
static gdbg_status *return_values(struct function_writer *writer, const struct node *node, const char *source,
                                  int first) {
    for (int i = 0; i < node->output_count; i++) {
        struct formula_term value;
        TRY(writer_output(writer, source, first + i, node->outputs[i].dtype, &value));
        TRY(writer_result(writer, value));
    }
    return model_add_control_result(writer->model, writer->function, source);
}

static gdbg_status *write_condition(struct function_writer *writer, const struct node *node) {
    struct formula_term *args = NULL, goes_on;
    TRY(add_args(writer, node, &args));
    TRY(writer_formula(writer, &goes_on, "SelectV2(Greater(delta, 0), Less(index, limit), Greater(index, limit))"));
    return writer_result(writer, goes_on);
}

// The index stops at its limit, so that it cannot wrap round.
static gdbg_status *write_step(struct function_writer *writer, const struct node *node) {
    struct formula_term *args = NULL, next;
    const char *call = NULL;
    TRY(add_args(writer, node, &args));
    TRY(writer_formula(
        writer, &next,
        "SelectV2(Equal(Greater(AddV2(index, delta), index), Greater(delta, 0)), AddV2(index, delta), limit)"));
    TRY(writer_result(writer, next));
    for (int i = 1; i < COUNTERS; i++) TRY(writer_result(writer, args[i]));
    args[COUNTERS - 1] = args[0];
    TRY(writer_node(writer, attr_string(node, "body").data, args + COUNTERS - 1, (size_t)node->output_count + 1, NULL,
                    0, &call));
    return return_values(writer, node, call, 0);
}

static gdbg_status *add_part(struct function_writer *loop, const struct node *node, const char *attr_name,
                             gdbg_status *(*write)(struct function_writer *, const struct node *), struct attr *out) {
    SCOPED(function_writer) writer = {loop->model};
    const char *name = arena_printf(&writer.arena, "%s-%s", loop->function->name, attr_name);
    TRY(ALLOCATED(name));
    TRY(model_add_function(loop->model, name, &writer.function));
    writer.function->signature.stateful = true;
    TRY(write(&writer, node));
    return attr_of_function(loop->model, attr_name, name, out);
}

// The step must lead towards the limit. Puts the check after the arguments, as a control input.
static gdbg_status *check_counters(struct function_writer *writer, struct formula_term *args) {
    struct formula_term valid, parts[COUNTERS + 1];
    struct attr types;
    const char *check = NULL;
    TRY(writer_formula(
        writer, &valid,
        "SelectV2(Less(index, limit), Greater(delta, 0), LogicalOr(Equal(index, limit), Less(delta, 0)))"));
    parts[0] = valid;
    memcpy(parts + 1, args, COUNTERS * sizeof *args);
    TRY(attr_of_dtypes(writer->model, "T", args, COUNTERS, &types));
    TRY(writer_node(writer, "Assert", parts, ARRAY_SIZE(parts), &types, 1, &check));
    args[writer->function->args.count].name = arena_printf(&writer->arena, "^%s", check);
    return ALLOCATED(args[writer->function->args.count].name);
}

gdbg_status *counting_loop_write(struct function_writer *writer, const struct node *node) {
    const struct graph *body = model_function(writer->model, attr_string(node, "body"));
    size_t count = (size_t)node->input_count, values = count - COUNTERS;
    if (!body) return INVALID("the model has no function named '%.*s'", BYTES_ARGS(attr_string(node, "body")));
    if (body->args.count != values + 1 || body->results.count != values) {
        return INVALID("the function '%s' has %zu arguments and %zu results, but %zu and %zu are needed", body->name,
                       body->args.count, body->results.count, values + 1, values);
    }
    struct formula_term *args = NULL;
    struct attr attrs[3];
    const char *loop = NULL;
    TRY(add_part(writer, node, "cond", write_condition, &attrs[0]));
    TRY(add_part(writer, node, "body", write_step, &attrs[1]));
    TRY(add_args(writer, node, &args));
    TRY(attr_of_dtypes(writer->model, "T", args, count, &attrs[2]));
    TRY(check_counters(writer, args));
    TRY(writer_node(writer, "While", args, count + 1, attrs, ARRAY_SIZE(attrs), &loop));
    return return_values(writer, node, loop, COUNTERS);
}
