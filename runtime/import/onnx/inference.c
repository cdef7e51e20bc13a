// The types of a node's inputs and outputs. Arguments with one type variable have one type, so the inputs tell most
// outputs; the rest follow an attribute or a rule of their op.
#include "proto/onnx.fields.h"
#include "proto/wire.h"
#include "runtime/graph/builder.h"
#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/import/onnx/types.h"

struct inference {
    struct onnx_scope *scope;
    const struct onnx_node *written;
    struct node *node;
};

static bool is_allowed(struct port type, uint64_t allowed) {
    if (type.containers) return allowed & (type.containers & CONTAINER_OPTIONAL ? ALLOWS_OPTIONAL : ALLOWS_SEQUENCE);
    return allowed >> type.dtype & 1;
}

// "float16, float32 or a sequence".
static gdbg_status *append_allowed(gdbg_status *status, uint64_t allowed) {
    for (uint64_t left = allowed; left; left &= left - 1) {
        uint64_t bit = left & -left;
        const char *name = bit == ALLOWS_SEQUENCE   ? "a sequence"
                           : bit == ALLOWS_OPTIONAL ? "an optional"
                                                    : dtype_name((enum dtype)__builtin_ctzll(bit));
        status = status_append(status, "%s%s", left == allowed ? "" : left == bit ? " or " : ", ", name);
    }
    return status;
}

static gdbg_status *check_allowed(const struct node *node, const struct op_arg *arg, struct edge value) {
    struct port type = value.node->outputs[value.slot];
    if (!type.dtype || is_allowed(type, arg->allowed)) return NULL;
    return append_allowed(INVALID("'%s%s' is %s, but for %s of opset %d, %s must be ", EDGE_ARGS(value),
                                  PORT_TEXT(type), node->op->name, node->op->opset.version, arg->name),
                          arg->allowed);
}

static bool share_type(const struct op_arg *a, const struct op_arg *b) {
    return a && b && a->type_variable && b->type_variable && a->presence != ARG_ANY_NUMBER &&
           b->presence != ARG_ANY_NUMBER && strcmp(a->type_variable, b->type_variable) == 0;
}

// The first input of known type that must have the same type as `arg`, or -1.
static int find_peer(const struct node *node, const struct op_arg *arg) {
    for (int i = 0; i < node->input_count; i++) {
        if (node->input_ports[i].dtype && share_type(arg, node_input_arg(node, i))) return i;
    }
    return -1;
}

static struct port declared_type(const struct inference *self, int slot) {
    const struct onnx_type *type = strmap_get(&self->scope->declared, bytes_of(self->node->output_names[slot]));
    return type ? type->port : (struct port){0};
}

// The type that an argument's constraint and the node's inputs leave, if that is just one.
static struct port forced_type(const struct node *node, const struct op_arg *arg) {
    int peer = find_peer(node, arg);
    if (peer >= 0) return node->input_ports[peer];
    bool is_one_dtype =
        __builtin_popcountll(arg->allowed) == 1 && !(arg->allowed & (ALLOWS_SEQUENCE | ALLOWS_OPTIONAL));
    return (struct port){is_one_dtype ? (enum dtype)__builtin_ctzll(arg->allowed) : DT_INVALID};
}

// Inputs

static struct port guess_type(const struct node *maker, uint64_t allowed) {
    bool takes_floats = maker->input_count && dtype_is_float(maker->input_ports[0].dtype);
    const struct port guesses[] = {takes_floats ? maker->input_ports[0] : (struct port){0},
                                   {DT_FLOAT32},
                                   {DT_INT64},
                                   port_holding(DT_INVALID, CONTAINER_SEQUENCE),
                                   port_holding(DT_INVALID, CONTAINER_OPTIONAL)};
    for (size_t i = 0; i < ARRAY_SIZE(guesses); i++) {
        if (is_allowed(guesses[i], allowed)) return guesses[i];
    }
    return (struct port){(enum dtype)__builtin_ctzll(allowed)};
}

// An output of an op that gdbg lacks takes the type that its first reader needs, so that a feed can stand in for it.
static gdbg_status *settle_input(const struct inference *self, int input, const struct op_arg *arg) {
    struct node *node = self->node;
    struct edge source = node->inputs[input];
    struct port *type = &source.node->outputs[source.slot];
    if (!type->dtype) *type = forced_type(node, arg);
    for (int slot = 0; !type->dtype && slot < node->output_count; slot++) {
        if (share_type(arg, node_output_arg(node, slot))) *type = declared_type(self, slot);
    }
    bool is_guess = !type->dtype;
    if (is_guess) *type = guess_type(source.node, arg->allowed);
    node->input_ports[input] = *type;
    if (is_guess) self->scope->importer->has_guessed = true;
    if (!is_guess || source.node->defect) return NULL;
    return model_add_notice(self->scope->importer->model,
                            "the model does not say what '%s%s' is, so it is taken for %s", EDGE_ARGS(source),
                            PORT_TEXT(*type));
}

static bool types_agree(struct port a, struct port b) {
    return a.dtype == b.dtype && a.containers == b.containers && (!a.element || !b.element || a.element == b.element);
}

static gdbg_status *disagreement(const struct node *node, int first, int second) {
    return INVALID("'%s%s' is %s and '%s%s' is %s, but %s needs one dtype for both", EDGE_ARGS(node->inputs[first]),
                   PORT_TEXT(node->input_ports[first]), EDGE_ARGS(node->inputs[second]),
                   PORT_TEXT(node->input_ports[second]), node->op->name);
}

static gdbg_status *check_input(const struct node *node, int input, const struct op_arg *arg) {
    TRY(check_allowed(node, arg, node->inputs[input]));
    int peer = find_peer(node, arg);
    return peer < 0 || types_agree(node->input_ports[peer], node->input_ports[input]) ? NULL
                                                                                      : disagreement(node, peer, input);
}

static gdbg_status *infer_inputs(const struct inference *self) {
    struct node *node = self->node;
    for (int i = 0; i < node->input_count; i++)
        node->input_ports[i] = node->inputs[i].node->outputs[node->inputs[i].slot];
    for (int i = 0; i < node->input_count; i++) {
        const struct op_arg *arg = node_input_arg(node, i);
        if (!arg) continue;
        if (!node->input_ports[i].dtype) TRY(settle_input(self, i, arg));
        gdbg_status *problem = check_input(node, i, arg);
        if (problem && self->scope->importer->has_guessed)
            problem =
                status_append(problem, " (unless gdbg has guessed wrongly at a dtype that the model does not declare)");
        TRY(model_note_defect(self->scope->importer->model, node, problem));
    }
    return NULL;
}

// Outputs that no input's type variable tells

enum source {
    FROM_INPUT,    // the input at `position`, and without that `fallback`
    FROM_VALUE,    // the tensor in the attribute `value`, and without that `fallback`
    FROM_ELEMENTS, // the tensors in the first input, which may be one itself
    FROM_WRAPPING, // an optional of the input, or of the attribute `type`
    FROM_CONTENT,  // what the first input holds, if that is an optional
};

// An attribute that names a dtype comes before the rule. An op that is not listed follows its first input.
static const struct inference_rule {
    const char *op;
    enum source source;
    int position;
    enum dtype fallback;
    unsigned containers; // that the result is put in
} rules[] = {
    {"ConcatFromSequence", FROM_ELEMENTS},
    {"Constant", FROM_VALUE},
    {"ConstantOfShape", FROM_VALUE, .fallback = DT_FLOAT32},
    {"DequantizeLinear", FROM_INPUT, 1},
    {"Optional", FROM_WRAPPING},
    {"OptionalGetElement", FROM_CONTENT},
    {"QGemm", FROM_INPUT, 8, DT_FLOAT32},
    {"QuantizeLinear", FROM_INPUT, 2, DT_UINT8},
    {"SequenceAt", FROM_ELEMENTS},
    {"SequenceConstruct", FROM_ELEMENTS, .containers = CONTAINER_SEQUENCE},
    {"SequenceEmpty", FROM_VALUE, .fallback = DT_FLOAT32, .containers = CONTAINER_SEQUENCE},
    {"SplitToSequence", FROM_ELEMENTS, .containers = CONTAINER_SEQUENCE},
};

static struct inference_rule rule_of(const struct op_def *op) {
    for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
        if (strcmp(rules[i].op, op->name) == 0) return rules[i];
    }
    return (struct inference_rule){0};
}

// Leaves `*out` as it is if no attribute names a dtype. `stash_type` is that of the outputs after the first.
static gdbg_status *read_dtype_attr(const struct node *node, int position, enum dtype *out) {
    const char *const names[] = {"to", "dtype", "output_dtype", "output_datatype", position ? "stash_type" : ""};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        struct bytes word = attr_string(node, names[i]);
        int64_t number = attr_int(node, names[i]);
        if (!word.size && !number && (i > 0 || !node_attr(node, names[i]))) continue;
        *out = word.size ? onnx_dtype_named(word) : onnx_dtype(number);
        if (!*out) return INVALID("the attribute '%s' is not a dtype that gdbg knows", names[i]);
    }
    return NULL;
}

static gdbg_status *read_type_attr(const struct inference *self, struct port *out) {
    struct bytes message = {0};
    for (size_t i = 0; i < self->written->attr_count; i++) {
        struct onnx_attr attr = self->written->attrs[i];
        if (strcmp(attr.name, "type") == 0) TRY(wire_find(attr.message, ATTRIBUTE_TP, &message));
    }
    struct onnx_type type;
    TRY(onnx_read_type(self->scope->importer, message, &type));
    *out = type.port;
    return out->dtype ? NULL : INVALID("it needs an input, or the attribute 'type'");
}

static gdbg_status *follow_rule(const struct inference *self, struct inference_rule rule, struct port *out) {
    const struct node *node = self->node;
    int input = node_input_at(node, rule.position);
    struct port type = input < 0 ? (struct port){rule.fallback} : node->input_ports[input];
    const struct attr *value = node_attr(node, "value");
    switch (rule.source) {
    case FROM_INPUT: *out = type; break;
    case FROM_VALUE:
        *out = port_holding(value && value->kind == ATTR_TENSOR ? value->tensors[0].stored->dtype : rule.fallback,
                            rule.containers);
        break;
    case FROM_ELEMENTS: *out = port_holding(port_element(type), rule.containers); break;
    case FROM_WRAPPING:
        if (input < 0) TRY(read_type_attr(self, &type));
        *out = port_holding(port_element(type), type.containers | CONTAINER_OPTIONAL);
        break;
    case FROM_CONTENT: *out = port_holding(port_element(type), type.containers & ~(unsigned)CONTAINER_OPTIONAL); break;
    }
    return NULL;
}

// Outputs

static gdbg_status *infer_output(const struct inference *self, int slot, const struct op_arg *arg) {
    struct node *node = self->node;
    struct port *type = &node->outputs[slot];
    struct inference_rule rule = rule_of(node->op);
    enum dtype asked = DT_INVALID;
    TRY(read_dtype_attr(node, node->output_positions[slot], &asked));
    *type = forced_type(node, arg);
    if (type->dtype && attr_int(node, "output_dtype") && asked != type->dtype) {
        return INVALID("its output_dtype is %s, but its inputs make it %s", dtype_name(asked), PORT_TEXT(*type));
    }
    if (!type->dtype && asked) *type = port_holding(asked, rule.containers);
    if (!type->dtype) TRY(follow_rule(self, rule, type));
    // Exporters have always written constants of every dtype, though the first opsets allow only floats.
    return node_flow(node) == FLOW_CONSTANT ? NULL : check_allowed(node, arg, (struct edge){node, slot});
}

// The signature has no way to say that what is inserted must be like what is there.
static gdbg_status *check_insertion(const struct node *node) {
    if (node->defect || !node->op->known || strcmp(node->op->name, "SequenceInsert") != 0) return NULL;
    enum dtype element = node->input_ports[0].element;
    return !element || element == node->input_ports[1].dtype ? NULL : disagreement(node, 0, 1);
}

gdbg_status *onnx_infer_types(struct onnx_scope *scope, const struct onnx_node *written, struct node *node) {
    struct model *model = scope->importer->model;
    const struct inference self = {scope, written, node};
    TRY(infer_inputs(&self));
    for (int slot = 0; slot < node->output_count; slot++) {
        const struct op_arg *arg = node_output_arg(node, slot);
        if (arg && arg->presence != ARG_ANY_NUMBER) TRY(model_note_defect(model, node, infer_output(&self, slot, arg)));
        if (!node->outputs[slot].dtype) node->outputs[slot] = declared_type(&self, slot);
    }
    return model_note_defect(model, node, check_insertion(node));
}
