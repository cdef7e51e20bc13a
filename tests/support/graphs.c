#include "tests/support/graphs.h"

#include "runtime/graph/builder.h"
#include "runtime/import/onnx/model.h"
#include "tests/support/onnx_graphs.h"

#define CHECK(reader, call) scan_check((reader)->scanner, call)

// A node as it is being read.
struct draft {
    const struct op_def *op;
    VEC(const char *) inputs, controls;
    VEC(struct attr) attrs;
};

static void draft_free(struct draft *draft) {
    free(draft->inputs.items);
    free(draft->controls.items);
    free(draft->attrs.items);
}

void graph_reader_free(struct graph_reader *reader) {
    strmap_free(&reader->dtypes);
    arena_free(&reader->arena);
}

static void *allocated(struct graph_reader *reader, void *block) {
    CHECK(reader, ALLOCATED(block));
    return block;
}

static const char *read_name(struct graph_reader *reader) {
    struct bytes word = scan_word(reader->scanner);
    if (!word.size) scan_fail(reader->scanner, "expected a name");
    return allocated(reader, arena_string(&reader->model->arena, word));
}

// The dtypes known so far

static struct bytes dtype_key(struct graph_reader *reader, const char *function, struct bytes node, int slot) {
    return bytes_of(
        allocated(reader, arena_printf(&reader->arena, "%s/%.*s:%d", function, (int)node.size, node.data, slot)));
}

static const char *scope_of(const struct graph_reader *reader) {
    return reader->graph->name ? reader->graph->name : "";
}

static void note_dtype(struct graph_reader *reader, const char *node, int slot, enum dtype dtype) {
    void *value = allocated(reader, arena_copy(&reader->arena, &dtype, 1, sizeof dtype));
    CHECK(reader, strmap_put(&reader->dtypes, dtype_key(reader, scope_of(reader), bytes_of(node), slot), value));
}

static enum dtype known_dtype(struct graph_reader *reader, const char *function, struct bytes node, int slot) {
    const enum dtype *dtype = strmap_get(&reader->dtypes, dtype_key(reader, function, node, slot));
    return dtype ? *dtype : DT_INVALID;
}

static enum dtype input_dtype(struct graph_reader *reader, const char *input) {
    int slot = 0;
    struct bytes node = tensor_name_split(bytes_of(input), &slot);
    return known_dtype(reader, scope_of(reader), node, MAX(slot, 0));
}

static int result_count(struct graph_reader *reader, const char *function) {
    int count = 0;
    while (known_dtype(reader, function, bytes_of(""), count)) count++;
    return count;
}

// Attributes

static const struct attr *given_attr(const struct draft *draft, const char *name) {
    for (size_t i = 0; i < draft->attrs.count; i++) {
        if (strcmp(draft->attrs.items[i].name, name) == 0) return &draft->attrs.items[i];
    }
    return NULL;
}

// Adds an attribute of integers or dtypes, and gives its values to be filled in.
static int64_t *add_ints(struct graph_reader *reader, struct draft *draft, const char *name, int count) {
    struct attr attr = op_find_attr(draft->op, name)->fallback;
    attr.count = count;
    attr.values = allocated(reader, arena_zeroed(&reader->model->arena, (size_t)count, sizeof(int64_t)));
    CHECK(reader, VEC_PUSH(&draft->attrs, attr));
    return attr.values;
}

static void read_tensor_attr(struct graph_reader *reader, struct draft *draft, const char *name) {
    gdbg_tensor *tensor = scan_tensor(reader->scanner);
    CHECK(reader, model_keep_tensor(reader->model, tensor));
    struct literal literal = {tensor->shape, tensor};
    void *values = allocated(reader, arena_copy(&reader->model->arena, &literal, 1, sizeof literal));
    CHECK(reader, VEC_PUSH(&draft->attrs, (struct attr){name, ATTR_TENSOR, .count = 1, .values = values}));
}

static void read_attr(struct graph_reader *reader, struct draft *draft) {
    const char *name = read_name(reader);
    const struct op_attr *declared = op_find_attr(draft->op, name);
    if (!declared && *name != '_') scan_fail(reader->scanner, "the op has no such attribute");
    scan_expect(reader->scanner, '=');
    scan_peek(reader->scanner);
    struct attr attr = {.name = name, .kind = declared ? declared->fallback.kind : ATTR_BOOL};
    if (attr.kind == ATTR_TENSOR) {
        read_tensor_attr(reader, draft, name);
    } else {
        CHECK(reader, attr_parse(&reader->model->arena, &reader->scanner->at, &attr));
        CHECK(reader, VEC_PUSH(&draft->attrs, attr));
    }
}

// Inference

// How many tensors an argument stands for, or -1 if the attributes do not say yet.
static int arg_size(const struct draft *draft, const struct op_arg *arg) {
    const char *name = arg->count_attr ? arg->count_attr : arg->type_attr;
    if (!arg->count_attr && !(name && op_find_attr(draft->op, name)->fallback.is_list)) return 1;
    const struct attr *attr = given_attr(draft, name);
    return !attr ? -1 : arg->count_attr ? (int)attr->ints[0] : attr->count;
}

static void infer_from_arg(struct graph_reader *reader, struct draft *draft, const struct op_arg *arg, size_t first,
                           int size) {
    if (size < 0 || first + (size_t)size > draft->inputs.count) scan_fail(reader->scanner, "too few inputs");
    const char **inputs = draft->inputs.items + first;
    if (arg->count_attr && !given_attr(draft, arg->count_attr)) *add_ints(reader, draft, arg->count_attr, 1) = size;
    if (!arg->type_attr || given_attr(draft, arg->type_attr)) return;
    if (op_find_attr(draft->op, arg->type_attr)->fallback.is_list) {
        int64_t *dtypes = add_ints(reader, draft, arg->type_attr, size);
        for (int i = 0; i < size; i++) dtypes[i] = input_dtype(reader, inputs[i]);
        return;
    }
    enum dtype dtype = DT_INVALID;
    for (int i = 0; i < size && !dtype; i++) dtype = input_dtype(reader, inputs[i]);
    if (dtype) *add_ints(reader, draft, arg->type_attr, 1) = dtype;
}

// Lists of unstated length share equally the inputs that the other arguments leave.
static void infer_from_inputs(struct graph_reader *reader, struct draft *draft) {
    const struct op_def *op = draft->op;
    int left = (int)draft->inputs.count, open_lists = 0;
    for (int i = 0; i < op->input_count; i++) {
        int size = arg_size(draft, &op->inputs[i]);
        left -= MAX(size, 0);
        open_lists += size < 0;
    }
    size_t first = 0;
    for (int i = 0; i < op->input_count; i++) {
        int size = arg_size(draft, &op->inputs[i]);
        if (size < 0 && open_lists) size = left / open_lists;
        infer_from_arg(reader, draft, &op->inputs[i], first, size);
        first += (size_t)size;
    }
}

// A constant's dtype is its value's, and the results of a call are its function's.
static void infer_from_attrs(struct graph_reader *reader, struct draft *draft) {
    for (size_t i = 0; i < draft->attrs.count; i++) {
        struct attr attr = draft->attrs.items[i];
        const char *name = attr.kind == ATTR_TENSOR ? "dtype" : attr.kind == ATTR_FUNC ? "Tout" : NULL;
        if (!name || !attr.count || !op_find_attr(draft->op, name) || given_attr(draft, name)) continue;
        if (attr.kind == ATTR_TENSOR) {
            *add_ints(reader, draft, name, 1) = attr.tensors[0].stored->dtype;
            continue;
        }
        int count = result_count(reader, attr.strings[0].data);
        int64_t *dtypes = add_ints(reader, draft, name, count);
        for (int k = 0; k < count; k++) dtypes[k] = known_dtype(reader, attr.strings[0].data, bytes_of(""), k);
    }
}

static void note_outputs(struct graph_reader *reader, const struct draft *draft, const char *name) {
    const struct op_def *op = draft->op;
    const struct node node = {.op = op, .attrs = draft->attrs.items, .attr_count = (int)draft->attrs.count};
    int slot = 0;
    for (const struct op_arg *arg = op->outputs; arg < op->outputs + op->output_count; arg++) {
        const struct attr *types = arg->type_attr ? node_attr(&node, arg->type_attr) : NULL;
        for (int64_t i = 0; i < MIN(node_arg_size(&node, arg), MOST_PORTS); i++)
            note_dtype(reader, name, slot++, types ? (enum dtype)types->ints[types->is_list ? i : 0] : arg->dtype);
    }
    for (int count = op->known ? 0 : result_count(reader, op->name); slot < count; slot++)
        note_dtype(reader, name, slot, known_dtype(reader, op->name, bytes_of(""), slot));
}

// Nodes

static const char *add_node(struct graph_reader *reader, struct draft *draft, const char *name) {
    struct model *model = reader->model;
    if (!name) name = allocated(reader, arena_printf(&reader->arena, "%s.%zu", draft->op->name, model->nodes.count));
    infer_from_inputs(reader, draft);
    infer_from_attrs(reader, draft);
    note_outputs(reader, draft, name);
    for (size_t i = 0; i < draft->controls.count; i++)
        CHECK(reader, VEC_PUSH(&draft->inputs, draft->controls.items[i]));
    struct node_spec spec = {
        .name = name,
        .op = draft->op->name,
        .inputs = draft->inputs.items,
        .input_count = draft->inputs.count,
        .attrs =
            allocated(reader, arena_copy(&model->arena, draft->attrs.items, draft->attrs.count, sizeof(struct attr))),
        .attr_count = draft->attrs.count,
    };
    CHECK(reader, model_add_node(model, reader->graph, &spec));
    return name;
}

static void read_arguments(struct graph_reader *reader, struct draft *draft) {
    scan_expect(reader->scanner, '(');
    while (scan_more(reader->scanner, ')')) {
        if (scan_is_at_word_before(reader->scanner, '=')) {
            read_attr(reader, draft);
            continue;
        }
        const char *input = graph_read_operand(reader).name;
        CHECK(reader, VEC_PUSH(input[0] == '^' ? &draft->controls : &draft->inputs, input));
    }
}

// Reads a tensor or Op(...). A NULL `name` is made up.
static const char *read_node(struct graph_reader *reader, const char *name) {
    bool is_constant = scan_is_at_tensor(reader->scanner);
    struct op_def *op = NULL;
    CHECK(reader,
          op_def_load(&reader->model->arena, (struct opset){0}, is_constant ? "Const" : read_name(reader), &op));
    SCOPED(draft) draft = {.op = op};
    if (is_constant)
        read_tensor_attr(reader, &draft, "value");
    else
        read_arguments(reader, &draft);
    return add_node(reader, &draft, name);
}

struct graph_operand graph_read_operand(struct graph_reader *reader) {
    struct scanner *scanner = reader->scanner;
    if (scan_is_at_tensor(scanner)) return (struct graph_operand){read_node(reader, NULL)};
    bool is_control = scan_take(scanner, '^'), is_call = scan_is_at_word_before(reader->scanner, '(');
    const char *name = is_call ? read_node(reader, NULL) : read_name(reader);
    if (is_control) return (struct graph_operand){allocated(reader, arena_printf(&reader->arena, "^%s", name))};
    if (!scan_take(scanner, ':')) return (struct graph_operand){name, is_call};
    return (struct graph_operand){allocated(reader, arena_printf(&reader->arena, "%s:%s", name, read_name(reader)))};
}

// Functions

static void read_parameters(struct graph_reader *reader) {
    scan_expect(reader->scanner, '(');
    while (scan_more(reader->scanner, ')')) {
        const char *name = read_name(reader);
        scan_expect(reader->scanner, ':');
        enum dtype dtype = dtype_from_name(scan_word(reader->scanner));
        if (!dtype) scan_fail(reader->scanner, "expected a dtype");
        CHECK(reader, model_add_arg(reader->model, reader->graph, name, dtype));
        note_dtype(reader, name, 0, dtype);
    }
}

static void read_results(struct graph_reader *reader) {
    int count = 0;
    do {
        const char *source = graph_read_operand(reader).name;
        if (source[0] == '^') {
            CHECK(reader, model_add_control_result(reader->model, reader->graph, source + 1));
            continue;
        }
        enum dtype dtype = input_dtype(reader, source);
        const char *name = allocated(reader, arena_printf(&reader->arena, "result%d", count));
        CHECK(reader, model_add_result(reader->model, reader->graph, name, dtype, source));
        note_dtype(reader, "", count++, dtype);
    } while (scan_take(reader->scanner, ','));
}

static void read_function(struct graph_reader *reader) {
    struct graph *outer = reader->graph;
    CHECK(reader, model_add_function(reader->model, read_name(reader), &reader->graph));
    read_parameters(reader);
    while (!scan_take_word(reader->scanner, "return")) {
        if (!graph_read_definition(reader)) scan_fail(reader->scanner, "expected a node or `return`");
    }
    read_results(reader);
    reader->graph = outer;
}

bool graph_read_definition(struct graph_reader *reader) {
    if (scan_is_at_word_before(reader->scanner, '=')) {
        const char *name = read_name(reader);
        scan_expect(reader->scanner, '=');
        read_node(reader, name);
        return true;
    }
    if (!scan_take_word(reader->scanner, "function")) return false;
    read_function(reader);
    return true;
}

struct model *scan_model(struct scanner *scanner) {
    struct model *model = NULL;
    scan_check(scanner, model_new(&model));
    model->path = "test model";
    model->format = "text";
    if (scan_is_at_onnx(scanner)) {
        SCOPED(text) file = {0};
        scan_onnx_file(scanner, &file);
        scan_check(scanner, onnx_import(model, &(struct mapped_file){text_bytes(&file)}));
        return model;
    }
    SCOPED(graph_reader) reader = {scanner, model, &model->main};
    while (scan_peek(scanner)) {
        if (!graph_read_definition(&reader)) scan_fail(scanner, "expected a node or a function");
    }
    scan_check(scanner, model_link(model));
    return model;
}

struct edge edge_of(const struct model *model, const char *name) {
    struct edge edge = graph_find(&model->main, bytes_of(name));
    if (!edge.node || edge.slot >= edge.node->output_count)
        check_failed(__FILE__, __LINE__, "the model has no '%s'", name);
    return (struct edge){edge.node, MAX(edge.slot, 0)};
}
