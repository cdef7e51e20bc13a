#include "runtime/import/derive/writer.h"

#include "runtime/tensor/convert.h"

#include <ctype.h>

typedef VEC(struct attr) attr_vector;
typedef VEC(struct formula_term) term_vector;

void function_writer_free(struct function_writer *writer) {
    strmap_free(&writer->terms);
    arena_free(&writer->arena);
}

void writer_begin(struct function_writer *writer, const char *scope, const struct node *like, enum dtype real) {
    writer->scope = scope;
    writer->like = like;
    writer->real = real;
    strmap_clear(&writer->terms);
}

static gdbg_status *remember(struct function_writer *writer, struct bytes key, struct formula_term term) {
    struct formula_term *kept = arena_copy(&writer->arena, &term, 1, sizeof term);
    TRY(ALLOCATED(kept && key.data));
    return strmap_put(&writer->terms, key, kept);
}

// In a function whose last named parameter is `format`: the text, in the writer's arena, or NULL.
#define FORMATTED(writer, format)                                               \
    __extension__({                                                             \
        va_list arguments;                                                      \
        va_start(arguments, format);                                            \
        const char *text_ = arena_vprintf(&(writer)->arena, format, arguments); \
        va_end(arguments);                                                      \
        text_;                                                                  \
    })

gdbg_status *writer_bind(struct function_writer *writer, struct formula_term term, const char *name, ...) {
    const char *key = FORMATTED(writer, name);
    TRY(ALLOCATED(key));
    return remember(writer, bytes_of(key), term);
}

gdbg_status *writer_arg(struct function_writer *writer, enum dtype dtype, struct formula_term *out, const char *name,
                        ...) {
    *out = (struct formula_term){FORMATTED(writer, name), dtype};
    TRY(ALLOCATED(out->name));
    TRY(model_add_arg(writer->model, writer->function, out->name, dtype));
    return remember(writer, bytes_of(out->name), *out);
}

gdbg_status *writer_result(struct function_writer *writer, struct formula_term term) {
    const char *name = arena_printf(&writer->arena, "result_%d", writer->result_count++);
    TRY(ALLOCATED(name));
    return model_add_result(writer->model, writer->function, name, term.dtype, term.name);
}

gdbg_status *writer_node(struct function_writer *writer, const char *op, const struct formula_term *inputs,
                         size_t input_count, const struct attr *attrs, size_t attr_count, const char **name) {
    const char **names = NULL;
    TRY(ARENA_NEW(&writer->arena, names, input_count));
    for (size_t i = 0; i < input_count; i++) names[i] = inputs[i].name;
    *name = arena_printf(&writer->arena, "%s/%s", writer->scope, op);
    for (size_t number = writer->function->nodes.count; *name && graph_node(writer->function, bytes_of(*name));
         number++)
        *name = arena_printf(&writer->arena, "%s/%s_%zu", writer->scope, op, number);
    struct node_spec spec = {*name,
                             op,
                             .inputs = names,
                             .input_count = input_count,
                             .attrs = arena_copy(&writer->model->arena, attrs, attr_count, sizeof *attrs),
                             .attr_count = attr_count};
    TRY(ALLOCATED(spec.name && spec.attrs));
    return model_add_node(writer->model, writer->function, &spec);
}

gdbg_status *writer_output(struct function_writer *writer, const char *node, int slot, enum dtype dtype,
                           struct formula_term *out) {
    *out = (struct formula_term){arena_printf(&writer->arena, "%s:%d", node, slot), dtype};
    return ALLOCATED(out->name);
}

gdbg_status *attr_of_function(struct model *model, const char *name, const char *function, struct attr *out) {
    struct bytes value = {arena_string(&model->arena, bytes_of(function)), strlen(function)};
    *out = (struct attr){name, ATTR_FUNC, .count = 1, .values = arena_copy(&model->arena, &value, 1, sizeof value)};
    return ALLOCATED(value.data && out->values);
}

gdbg_status *attr_of_dtypes(struct model *model, const char *name, const struct formula_term *terms, size_t count,
                            struct attr *out) {
    int64_t *dtypes = NULL;
    TRY(ARENA_NEW(&model->arena, dtypes, count));
    for (size_t i = 0; i < count; i++) dtypes[i] = terms[i].dtype;
    *out = (struct attr){name, ATTR_TYPE, true, (int)count, .ints = dtypes};
    return NULL;
}

// Formulas

// One call in a formula.
struct formula_call {
    const struct op_def *op;
    term_vector inputs;
    attr_vector attrs;
};

static void formula_call_free(struct formula_call *call) {
    free(call->inputs.items);
    free(call->attrs.items);
}

static const struct attr *given_attr(const struct formula_call *call, const char *name) {
    for (size_t i = 0; i < call->attrs.count; i++) {
        if (strcmp(call->attrs.items[i].name, name) == 0) return &call->attrs.items[i];
    }
    return NULL;
}

static gdbg_status *give_number(struct model *model, struct formula_call *call, const char *name, enum attr_kind kind,
                                int64_t value) {
    if (!name || given_attr(call, name)) return NULL;
    struct attr attr = {name, kind, .count = 1, .values = arena_copy(&model->arena, &value, 1, sizeof value)};
    TRY(ALLOCATED(attr.values));
    return VEC_PUSH(&call->attrs, attr);
}

// An op's lists of inputs are equally long.
static gdbg_status *infer_attrs(struct model *model, struct formula_call *call) {
    size_t at = 0, lists = 0;
    for (int i = 0; i < call->op->input_count; i++) lists += call->op->inputs[i].count_attr != NULL;
    size_t spare = (call->inputs.count - (size_t)call->op->input_count) / MAX(lists, 1);
    for (const struct op_arg *arg = call->op->inputs; arg < call->op->inputs + call->op->input_count; arg++) {
        if (at >= call->inputs.count) return INVALID("%s has too few inputs", call->op->name);
        TRY(give_number(model, call, arg->type_attr, ATTR_TYPE, call->inputs.items[at].dtype));
        TRY(give_number(model, call, arg->count_attr, ATTR_INT, (int64_t)spare + 1));
        at += arg->count_attr ? spare + 1 : 1;
    }
    return NULL;
}

static gdbg_status *take_attrs_of(const struct node *node, struct formula_call *call) {
    for (int i = 0; i < call->op->attr_count; i++) {
        const struct attr *declared = &call->op->attrs[i].fallback, *own = node_attr(node, declared->name);
        if (own && declared->kind != ATTR_TYPE && !given_attr(call, declared->name)) TRY(VEC_PUSH(&call->attrs, *own));
    }
    return NULL;
}

static enum dtype output_dtype(const struct formula_call *call, int slot) {
    if (call->op->output_count == 0) return DT_INVALID;
    const struct op_arg *arg = &call->op->outputs[MIN(slot, call->op->output_count - 1)];
    if (!arg->type_attr) return arg->dtype;
    const struct attr *given = given_attr(call, arg->type_attr);
    return (enum dtype)(given ? given : &op_find_attr(call->op, arg->type_attr)->fallback)->ints[0];
}

// With its arguments, whose bracket is at `open`.
static size_t call_length(const char *start, size_t open) {
    size_t length = open + 1;
    for (int depth = 1; depth; length++) depth += (start[length] == '(') - (start[length] == ')');
    return length;
}

// A float has one digit after its point.
static gdbg_status *write_constant(struct function_writer *writer, struct bytes text, struct formula_term *out) {
    char *end = NULL;
    double value = (double)strtol(text.data, &end, 10);
    enum dtype dtype = *end == '.' ? writer->real : DT_INT32;
    if (*end == '.') value += (end[1] - '0') * (text.data[0] == '-' ? -0.1 : 0.1);
    struct literal *literal = NULL;
    SCOPED(formula_call) call = {0};
    TRY(ARENA_NEW(&writer->model->arena, literal, 1));
    TRY(tensor_new(dtype, SCALAR_SHAPE, &literal->stored));
    convert_elements(literal->stored->data, dtype, &value, DT_FLOAT64, 1);
    TRY(model_keep_tensor(writer->model, literal->stored));
    TRY(VEC_PUSH(&call.attrs, (struct attr){"value", ATTR_TENSOR, .count = 1, .tensors = literal}));
    TRY(give_number(writer->model, &call, "dtype", ATTR_TYPE, dtype));
    out->dtype = dtype;
    return writer_node(writer, "Const", NULL, 0, call.attrs.items, call.attrs.count, &out->name);
}

static struct bytes word_at(const char *text) {
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || text[size] == '_') size++;
    return (struct bytes){text, size};
}

static gdbg_status *read_term(struct function_writer *writer, const char **cursor, struct formula_term *out);

static gdbg_status *read_argument(struct function_writer *writer, const char **cursor, struct formula_call *call) {
    struct bytes word = word_at(*cursor);
    struct formula_term term = {0};
    if (**cursor == '*') {
        ++*cursor;
        return take_attrs_of(writer->like, call);
    }
    if (word.data[word.size] != '=') {
        TRY(read_term(writer, cursor, &term));
        return VEC_PUSH(&call->inputs, term);
    }
    const char *name = arena_string(&writer->arena, word);
    TRY(ALLOCATED(name));
    const struct attr *declared = &op_find_attr(call->op, name)->fallback;
    struct attr attr = {declared->name, declared->kind};
    *cursor += word.size + 1;
    if (**cursor == '@') {
        ++*cursor;
        TRY(read_term(writer, cursor, &term));
        return give_number(writer->model, call, attr.name, ATTR_TYPE, term.dtype);
    }
    TRY(attr_parse(&writer->model->arena, cursor, &attr));
    return VEC_PUSH(&call->attrs, attr);
}

// `text` is the whole call. Its node is remembered by that.
static gdbg_status *write_call(struct function_writer *writer, struct bytes text, int slot, struct formula_term *out) {
    SCOPED(formula_call) call = {0};
    const char *op = arena_string(&writer->arena, word_at(text.data));
    TRY(ALLOCATED(op));
    TRY(model_find_op(writer->model, (struct opset){0}, op, &call.op));
    for (const char *cursor = text.data + strlen(op); *cursor != ')';) {
        cursor += strspn(cursor + 1, " ") + 1;
        TRY(read_argument(writer, &cursor, &call));
    }
    TRY(infer_attrs(writer->model, &call));
    const struct formula_term *known = strmap_get(&writer->terms, text);
    const char *node = known ? known->name : NULL;
    if (!known) {
        TRY(writer_node(writer, op, call.inputs.items, call.inputs.count, call.attrs.items, call.attrs.count, &node));
        TRY(remember(writer, text, (struct formula_term){node}));
    }
    return writer_output(writer, node, slot, output_dtype(&call, slot), out);
}

static gdbg_status *read_term(struct function_writer *writer, const char **cursor, struct formula_term *out) {
    struct bytes text = word_at(*cursor);
    const char *start = *cursor;
    if (isdigit((unsigned char)*start) || *start == '-') {
        text.size = strspn(start, "-0123456789.");
        *cursor += text.size;
        if (!strmap_get(&writer->terms, text)) {
            TRY(write_constant(writer, text, out));
            TRY(remember(writer, text, *out));
        }
    } else if (start[text.size] == '(') {
        text.size = call_length(start, text.size);
        char *end = (char *)start + text.size;
        int slot = *end == ':' ? (int)strtol(end + 1, &end, 10) : 0;
        *cursor = end;
        return write_call(writer, text, slot, out);
    } else {
        *cursor += text.size;
    }
    const struct formula_term *known = strmap_get(&writer->terms, text);
    if (!known) return INVALID("nothing is called '%.*s'", BYTES_ARGS(text));
    *out = *known;
    return NULL;
}

gdbg_status *writer_formula(struct function_writer *writer, struct formula_term *out, const char *format, ...) {
    const char *formula = FORMATTED(writer, format);
    TRY(ALLOCATED(formula));
    return read_term(writer, &formula, out);
}
