#include "runtime/import/derive/gradient.h"

#include "runtime/graph/node_traits.h"
#include "runtime/import/derive/derive.h"
#include "runtime/import/derive/rules.h"

// What is known of one node of the forward function.
struct backprop_node {
    size_t uses;                    // by nodes that are not in the order yet
    bool varies;                    // with the arguments
    struct formula_term *gradients; // for each output: the sum so far
};

struct backprop {
    struct function_writer *writer;
    const struct graph *forward;
    struct backprop_node *nodes; // by id, from `first_id` on
    int first_id;
    const struct node **order; // each node before its inputs
};

static struct backprop_node *state_of(const struct backprop *self, const struct node *node) {
    return &self->nodes[node->id - self->first_id];
}

static bool carries_gradient(struct edge edge) {
    enum dtype dtype = edge_dtype(edge);
    return dtype_is_float(dtype) || dtype_is_complex(dtype) || dtype == DT_RESOURCE || dtype == DT_INVALID;
}

static gdbg_status *term_of(const struct backprop *self, struct edge edge, struct formula_term *out) {
    return writer_output(self->writer, edge.node->name, edge.slot, edge_dtype(edge), out);
}

static gdbg_status *put_in_order(struct backprop *self) {
    const node_list *nodes = &self->forward->nodes;
    struct arena *arena = &self->writer->arena;
    size_t count = 0;
    if (nodes->count == 0) return INVALID("it is empty");
    self->first_id = nodes->items[0]->id;
    TRY(ARENA_NEW(arena, self->nodes, nodes->items[nodes->count - 1]->id - self->first_id + 1));
    TRY(ARENA_NEW(arena, self->order, nodes->count));
    for (size_t i = 0; i < nodes->count; i++) {
        const struct node *node = nodes->items[i];
        TRY(ARENA_NEW(arena, state_of(self, node)->gradients, node->output_count));
        for (int j = 0; j < node->input_count; j++) state_of(self, node->inputs[j].node)->uses++;
    }
    for (size_t i = 0; i < nodes->count; i++) {
        if (state_of(self, nodes->items[i])->uses == 0) self->order[count++] = nodes->items[i];
    }
    for (size_t i = 0; i < count; i++) {
        for (int j = 0; j < self->order[i]->input_count; j++) {
            const struct node *source = self->order[i]->inputs[j].node;
            if (--state_of(self, source)->uses == 0) self->order[count++] = source;
        }
    }
    if (count < nodes->count) return INVALID("it has a loop");
    while (count--) {
        const struct node *node = self->order[count];
        bool *varies = &state_of(self, node)->varies;
        *varies = node_flow(node) == FLOW_ARGUMENT;
        for (int j = 0; j < node->input_count; j++)
            *varies |= carries_gradient(node->inputs[j]) && state_of(self, node->inputs[j].node)->varies;
    }
    return NULL;
}

static gdbg_status *copy_node(const struct backprop *self, const struct node *node) {
    struct function_writer *writer = self->writer;
    const char **inputs = NULL;
    size_t count = (size_t)node->input_count + (size_t)node->control_count;
    TRY(ARENA_NEW(&writer->arena, inputs, count));
    for (int i = 0; i < node->input_count; i++)
        TRY(ALLOCATED(inputs[i] =
                          arena_printf(&writer->arena, "%s:%d", node->inputs[i].node->name, node->inputs[i].slot)));
    for (int i = 0; i < node->control_count; i++)
        TRY(ALLOCATED(inputs[node->input_count + i] = arena_printf(&writer->arena, "^%s", node->controls[i]->name)));
    struct node_spec spec = {node->name,  node->op->name,           node->device,   node->defect, inputs, count,
                             node->attrs, (size_t)node->attr_count, node->op->opset};
    return model_add_node(writer->model, writer->function, &spec);
}

static gdbg_status *add_gradient(const struct backprop *self, struct edge edge, struct formula_term gradient) {
    struct formula_term *sum = &state_of(self, edge.node)->gradients[edge.slot];
    if (!sum->name) {
        *sum = gradient;
        return NULL;
    }
    size_t number = self->writer->function->nodes.count; // so that each sum is a formula of its own
    TRY(writer_bind(self->writer, *sum, "sum%zu", number));
    TRY(writer_bind(self->writer, gradient, "part%zu", number));
    return writer_formula(self->writer, sum, "AddV2(sum%zu, part%zu)", number, number);
}

// The gradient of a tensor, which is zero if nothing has given it one. That of a variable has the dtype `real`.
static gdbg_status *gradient_of(const struct backprop *self, struct edge edge, enum dtype real,
                                struct formula_term *out) {
    struct formula_term value;
    *out = state_of(self, edge.node)->gradients[edge.slot];
    if (out->name) return NULL;
    TRY(term_of(self, edge, &value));
    TRY(writer_bind(self->writer, value, "unused%d", edge.slot));
    if (value.dtype != DT_RESOURCE) return writer_formula(self->writer, out, "ZerosLike(unused%d)", edge.slot);
    return writer_formula(self->writer, out, "ZerosLike(ReadVariableOp(unused%d, dtype=%s))", edge.slot,
                          dtype_name(real));
}

// `terms` are the call's inputs and then the gradients of its outputs.
static gdbg_status *back_through_call(const struct backprop *self, const struct node *node, const char *callee,
                                      struct formula_term *terms) {
    struct function_writer *writer = self->writer;
    size_t inputs = (size_t)node->input_count, count = inputs + (size_t)node->output_count;
    struct attr attrs[3];
    const char *name = NULL;
    TRY(attr_of_function(writer->model, "f", callee, &attrs[0]));
    TRY(attr_of_dtypes(writer->model, "Tin", terms, count, &attrs[1]));
    for (size_t i = 0; i < inputs; i++) terms[i].dtype = terms[i].dtype == DT_RESOURCE ? writer->real : terms[i].dtype;
    TRY(attr_of_dtypes(writer->model, "Tout", terms, inputs, &attrs[2]));
    TRY(writer_node(writer, "SymbolicGradient", terms, count, attrs, ARRAY_SIZE(attrs), &name));
    for (int i = 0; i < node->input_count; i++) {
        struct formula_term gradient;
        TRY(writer_output(writer, name, i, terms[i].dtype, &gradient));
        if (carries_gradient(node->inputs[i])) TRY(add_gradient(self, node->inputs[i], gradient));
    }
    return NULL;
}

static gdbg_status *back_through_op(const struct backprop *self, const struct node *node,
                                    const struct formula_term *terms) {
    struct function_writer *writer = self->writer;
    struct formula_term result;
    TRY(term_of(self, (struct edge){node, 0}, &result));
    TRY(writer_bind(writer, result, "y"));
    TRY(writer_bind(writer, terms[node->input_count], "g"));
    for (int i = 0; i < node->input_count; i++) TRY(writer_bind(writer, terms[i], "x%d", i));
    for (int i = 0; i < node->output_count; i++) TRY(writer_bind(writer, terms[node->input_count + i], "g%d", i));
    for (int i = 0; i < node->input_count; i++) {
        SCOPED(text) formula = {0};
        if (!carries_gradient(node->inputs[i]) || !state_of(self, node->inputs[i].node)->varies) continue;
        if (dtype_is_complex(terms[i].dtype) || !gradient_formula(node, i, &formula))
            return INVALID("gdbg has no gradient for %s on %s", node->op->name, dtype_name(terms[i].dtype));
        TRY(text_status(&formula));
        if (formula.size) TRY(writer_formula(writer, &result, "%s", formula.data));
        if (formula.size) TRY(add_gradient(self, node->inputs[i], result));
    }
    return NULL;
}

static gdbg_status *back_through(const struct backprop *self, const struct node *node) {
    struct function_writer *writer = self->writer;
    const struct backprop_node *state = state_of(self, node);
    int slot = 0;
    while (slot < node->output_count && !state->gradients[slot].name) slot++;
    if (slot == node->output_count || !state->varies || node_flow(node) == FLOW_ARGUMENT) return NULL;
    if (node->defect) return INVALID("%s", node->defect);
    enum dtype real = state->gradients[slot].dtype;
    if (!dtype_is_float(real)) return INVALID("gdbg has no gradient for %s on %s", node->op->name, dtype_name(real));
    const char *scope = arena_printf(&writer->arena, "gradients/%s_grad", node->name);
    struct formula_term *terms = NULL;
    TRY(ALLOCATED(scope));
    writer_begin(writer, scope, node, real);
    TRY(ARENA_NEW(&writer->arena, terms, node->input_count + node->output_count));
    for (int i = 0; i < node->input_count; i++) TRY(term_of(self, node->inputs[i], &terms[i]));
    for (int i = 0; i < node->output_count; i++)
        TRY(gradient_of(self, (struct edge){node, i}, real, &terms[node->input_count + i]));
    if (model_function(writer->model, bytes_of(node->op->name)))
        return back_through_call(self, node, node->op->name, terms);
    if (node_flow(node) == FLOW_CALL && !op_is_derived(node->op->name))
        return back_through_call(self, node, attr_string(node, "f").data, terms);
    return back_through_op(self, node, terms);
}

gdbg_status *gradient_write(struct function_writer *writer, const struct graph *forward, const struct node *caller) {
    struct backprop self = {writer, forward};
    struct formula_term term;
    TRY(put_in_order(&self));
    writer_begin(writer, "gradients", NULL, DT_FLOAT32);
    for (size_t i = 0; i < forward->args.count; i++)
        TRY(writer_arg(writer, forward->args.items[i]->outputs[0].dtype, &term, "%s", forward->args.items[i]->name));
    for (size_t i = 0; i < forward->nodes.count; i++) {
        if (node_flow(forward->nodes.items[i]) != FLOW_ARGUMENT) TRY(copy_node(&self, forward->nodes.items[i]));
    }
    for (size_t i = 0; i < forward->results.count; i++) {
        const struct op_arg *result = &forward->signature.outputs[i];
        TRY(writer_arg(writer, result->dtype, &term, "gradients/%s", result->name));
        if (carries_gradient(forward->results.items[i])) TRY(add_gradient(&self, forward->results.items[i], term));
    }
    for (size_t i = 0; i < forward->nodes.count; i++)
        TRY(status_prefix(back_through(&self, self.order[i]), "node '%s'", self.order[i]->name));
    for (size_t i = 0; i < forward->args.count; i++) {
        writer_begin(writer, "gradients", NULL, DT_FLOAT32);
        TRY(gradient_of(&self, (struct edge){forward->args.items[i], 0}, caller->outputs[i].dtype, &term));
        TRY(writer_result(writer, term));
    }
    return NULL;
}
