#include "runtime/rewrite/retype.h"

#include "base/interrupt.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"
#include "runtime/graph/weights.h"
#include "runtime/rewrite/edit.h"
#include "runtime/tensor/convert.h"

// A Cast that has been added, in the list of its source's node.
struct added_cast {
    const struct node *node;
    struct added_cast *next;
};

struct retyped_node {
    struct added_cast *casts;
    struct edge root; // what a chain of Identity nodes starts from; the node itself if it is not one of those
    enum { READ_IN_NEW_TYPE = 1, READ_IN_OWN_TYPE = 2 } reads; // of a constant
};

struct retyper {
    struct model *model;
    const struct retyping *how;
    enum dtype dtype;
    struct model_edit edit;
    struct arena arena;
    size_t count;               // of the nodes that the model had
    uint8_t *roles;             // enum float_role; FLOAT_FIXED for one that is not chosen
    struct retyped_node *nodes; // by id
    enum dtype *interface;      // the types that it had
};

static void retyper_free(struct retyper *self) {
    model_edit_free(&self->edit);
    arena_free(&self->arena);
}

static bool is_other_float(const struct retyper *self, enum dtype dtype) {
    return dtype_can_be_retyped(dtype) && dtype != self->dtype;
}

static gdbg_status *choose_roles(struct retyper *self) {
    const struct retyping *how = self->how;
    TRY(float_roles_find(self->model, &how->target, self->roles));
    for (size_t id = 0; id < self->count; id++) {
        uint8_t role = self->roles[id];
        bool is_left =
            role == FLOAT_VARIABLE ? how->spares_variables : role >= FLOAT_COMPUTES && how->chosen && !how->chosen[id];
        if (is_left) self->roles[id] = FLOAT_FIXED;
    }
    size_t count = how->interface ? how->interface->count : 0;
    TRY(ARENA_NEW(&self->arena, self->interface, count));
    for (size_t i = 0; i < count; i++) {
        struct edge tensor = how->interface->items[i];
        self->interface[i] = edge_dtype(tensor);
        if (self->roles[tensor.node->id] == FLOAT_FOLLOWS) self->roles[tensor.node->id] = FLOAT_FIXED;
    }
    return NULL;
}

// What holds values, or hands them on

static enum dtype widened(const struct retyper *self, enum dtype dtype) {
    return dtype_can_be_retyped(dtype) && dtype_size(dtype) < dtype_size(self->dtype) ? self->dtype : dtype;
}

static bool widens(const struct retyper *self, const struct attr *attr) {
    for (int i = 0; attr->kind == ATTR_TYPE && i < attr->count; i++) {
        if (widened(self, (enum dtype)attr->ints[i]) != attr->ints[i]) return true;
    }
    return false;
}

static gdbg_status *widen_node(const struct retyper *self, struct node *node) {
    struct arena *arena = &self->model->arena;
    for (int i = 0; i < node->input_count; i++) node->input_ports[i].dtype = widened(self, node->input_ports[i].dtype);
    for (int i = 0; i < node->output_count; i++) node->outputs[i].dtype = widened(self, node->outputs[i].dtype);
    for (int i = 0; i < node->attr_count; i++) {
        if (!widens(self, &node->attrs[i])) continue;
        int64_t *types = NULL;
        TRY(ARENA_NEW(arena, types, node->attrs[i].count));
        for (int k = 0; k < node->attrs[i].count; k++) types[k] = widened(self, (enum dtype)node->attrs[i].ints[k]);
        TRY(ALLOCATED(node->attrs = arena_copy(arena, node->attrs, (size_t)node->attr_count, sizeof *node->attrs)));
        node->attrs[i].values = types;
    }
    return NULL;
}

static gdbg_status *widen_args(const struct retyper *self, const struct op_arg **args, int count) {
    struct op_arg *own = NULL;
    TRY(ARENA_NEW(&self->model->arena, own, count));
    for (int i = 0; i < count; i++) {
        own[i] = (*args)[i];
        own[i].dtype = widened(self, own[i].dtype);
    }
    *args = own;
    return NULL;
}

static gdbg_status *widen_stored_variables(const struct retyper *self) {
    for (size_t i = 0; i < self->model->stored_variables.count; i++) {
        struct stored_variable *stored = &self->model->stored_variables.items[i];
        enum dtype dtype = widened(self, stored->value->dtype);
        if (self->roles[stored->node->id] != FLOAT_VARIABLE || dtype == stored->value->dtype) continue;
        TRY(tensor_convert(stored->value, dtype, &stored->value));
        TRY(model_keep_tensor(self->model, stored->value));
    }
    return NULL;
}

// The types that functions give

struct function_results {
    struct graph *function;
    enum dtype *dtypes;
};

// A function is touched if its callers are. One that nothing calls shows it by its own nodes.
static gdbg_status *plan_results(struct retyper *self, struct function_results **out) {
    const struct model *model = self->model;
    SCOPED(strmap) touched = {0};
    for (size_t id = 0; id < self->count; id++) {
        const struct node *node = model->nodes.items[id];
        if (self->roles[id] != FLOAT_CARRIES) continue;
        if (node->graph->name) TRY(strmap_put(&touched, bytes_of(node->graph->name), self));
        for (int i = 0; node_callee(node, i); i++)
            TRY(strmap_put(&touched, bytes_of(node_callee(node, i)->name), self));
    }
    TRY(ARENA_NEW(&self->arena, *out, model->functions.count));
    for (size_t i = 0; i < model->functions.count; i++) {
        struct graph *function = (*out)[i].function = model->functions.items[i];
        bool is_touched = strmap_get(&touched, bytes_of(function->name));
        TRY(ARENA_NEW(&self->arena, (*out)[i].dtypes, function->results.count));
        for (size_t k = 0; k < function->results.count; k++) {
            enum dtype own = edge_dtype(function->results.items[k]);
            (*out)[i].dtypes[k] = is_touched ? widened(self, own) : own;
        }
        if (!is_touched) continue;
        TRY(widen_args(self, &function->signature.inputs, function->signature.input_count));
        TRY(widen_args(self, &function->signature.outputs, function->signature.output_count));
    }
    return NULL;
}

// Constants, and Identity nodes

static bool is_follower(const struct retyper *self, const struct node *node) {
    return self->roles[node->id] == FLOAT_FOLLOWS && node->input_count == 1;
}

// In a damaged graph they may form a ring, which then has no root.
static void find_roots(struct retyper *self) {
    for (size_t id = 0; id < self->count; id++) {
        struct edge own = {self->model->nodes.items[id]}, root = own;
        for (size_t steps = 0; is_follower(self, root.node) && steps < self->count; steps++)
            root = self->nodes[root.node->id].root.node ? self->nodes[root.node->id].root : root.node->inputs[0];
        if (is_follower(self, root.node)) self->roles[id] = FLOAT_FIXED;
        self->nodes[id].root = self->roles[id] == FLOAT_FOLLOWS ? root : own;
    }
}

static void note_read(const struct retyper *self, struct edge tensor, enum dtype wanted) {
    self->nodes[self->nodes[tensor.node->id].root.node->id].reads |=
        wanted == self->dtype ? READ_IN_NEW_TYPE : READ_IN_OWN_TYPE;
}

static void note_reads(const struct retyper *self, const struct function_results *results) {
    for (size_t id = 0; id < self->count; id++) {
        const struct node *node = self->model->nodes.items[id];
        for (int i = 0; !is_follower(self, node) && i < node->input_count; i++)
            note_read(self, node->inputs[i], node->input_ports[i].dtype);
    }
    for (size_t i = 0; i < self->model->functions.count; i++) {
        const edge_list *edges = &results[i].function->results;
        for (size_t k = 0; k < edges->count; k++) note_read(self, edges->items[k], results[i].dtypes[k]);
    }
}

static gdbg_status *convert_constant(const struct retyper *self, struct node *node) {
    struct literal value = node_attr(node, "value")->tensors[0];
    gdbg_tensor **known = self->how->constants ? &self->how->constants[node->id] : NULL;
    TRY(interrupt_check());
    if (known && *known)
        value.stored = tensor_retain(*known);
    else
        TRY(tensor_convert(value.stored, self->dtype, &value.stored));
    if (known && !*known) *known = tensor_retain(value.stored);
    TRY(model_keep_tensor(self->model, value.stored));
    TRY(tensor_seal(value.stored));
    node->outputs[0].dtype = self->dtype;
    if (!node->output_names) TRY(node_set_attr(self->model, node, "dtype", ATTR_TYPE, &(int64_t){self->dtype}));
    return node_set_attr(self->model, node, "value", ATTR_TENSOR, &value);
}

static gdbg_status *convert_constants(const struct retyper *self) {
    for (size_t id = 0; id < self->count; id++) {
        struct node *node = self->model->nodes.items[id];
        if (self->roles[id] == FLOAT_FOLLOWS && node_flow(node) == FLOW_CONSTANT &&
            self->nodes[id].reads == READ_IN_NEW_TYPE && is_other_float(self, node->outputs[0].dtype))
            TRY(convert_constant(self, node));
    }
    return NULL;
}

// Casts

static gdbg_status *cast_to(struct retyper *self, struct edge *tensor, enum dtype dtype) {
    if (edge_dtype(*tensor) == dtype) return NULL;
    const struct node *origin = tensor->node;
    while ((size_t)origin->id >= self->count) origin = origin->inputs[0].node;
    struct added_cast **casts = &self->nodes[origin->id].casts, *cast = *casts;
    while (cast && !(edge_equal(cast->node->inputs[0], *tensor) && cast->node->outputs[0].dtype == dtype))
        cast = cast->next;
    if (!cast) {
        struct node *node = NULL;
        TRY(edit_add_cast(&self->edit, *tensor, dtype, NULL, &node));
        TRY(ALLOCATED(cast = *casts = arena_copy(&self->arena, &(struct added_cast){node, *casts}, 1, sizeof *cast)));
    }
    *tensor = (struct edge){cast->node, 0};
    return NULL;
}

static bool is_rounded(const struct retyper *self, struct edge tensor) {
    return self->roles[tensor.node->id] == FLOAT_ROUNDS && is_other_float(self, edge_dtype(tensor)) &&
           float_arg_is_open(node_output_arg(tensor.node, tensor.slot));
}

// Replaces an output of one of the old nodes with what a reader that wants `dtype` gets.
static gdbg_status *deliver(struct retyper *self, struct edge *tensor, enum dtype dtype) {
    if (!dtype_can_be_retyped(edge_dtype(*tensor)) || !dtype_can_be_retyped(dtype)) return NULL;
    if (is_rounded(self, *tensor)) TRY(cast_to(self, tensor, self->dtype));
    return cast_to(self, tensor, dtype);
}

static gdbg_status *settle_follower(const struct retyper *self, struct node *node) {
    struct edge root = self->nodes[node->id].root;
    enum dtype dtype = is_rounded(self, root) ? self->dtype : edge_dtype(root);
    if (!dtype_can_be_retyped(dtype) || !dtype_can_be_retyped(node->outputs[0].dtype) ||
        dtype == node->outputs[0].dtype)
        return NULL;
    node->input_ports[0].dtype = node->outputs[0].dtype = dtype;
    return node->output_names ? NULL : node_set_attr(self->model, node, "T", ATTR_TYPE, &(int64_t){dtype});
}

// A reference is read only when its reader runs, which may be after an update.
static bool needs_own_cast(const struct retyper *self, const struct node *reader, struct edge tensor,
                           enum dtype dtype) {
    struct edge root = self->nodes[tensor.node->id].root;
    bool is_reference = is_follower(self, tensor.node) ? root.node->outputs[root.slot].is_ref
                                                       : tensor.node->outputs[tensor.slot].is_ref;
    return is_reference && node_flow(reader) != FLOW_MERGE && dtype_can_be_retyped(edge_dtype(tensor)) &&
           dtype_can_be_retyped(dtype) && edge_dtype(tensor) != dtype;
}

// The Cast waits for all that its reader does.
static gdbg_status *add_own_cast(struct retyper *self, struct node *reader, int input, enum dtype dtype) {
    struct node *cast = NULL;
    TRY(edit_add_cast(&self->edit, reader->inputs[input], dtype, NULL, &cast));
    TRY(ARENA_NEW(&self->model->arena, cast->controls, reader->control_count + reader->input_count));
    for (int i = 0; i < reader->control_count; i++) cast->controls[cast->control_count++] = reader->controls[i];
    for (int i = 0; i < reader->input_count; i++) {
        if (i != input) cast->controls[cast->control_count++] = reader->inputs[i].node;
    }
    reader->inputs[input] = (struct edge){cast, 0};
    return NULL;
}

static gdbg_status *connect_input(struct retyper *self, struct node *node, int input) {
    struct edge *tensor = &node->inputs[input];
    enum dtype dtype = node->input_ports[input].dtype;
    bool rounds = self->roles[node->id] == FLOAT_ROUNDS && is_other_float(self, dtype) &&
                  float_arg_is_open(node_input_arg(node, input));
    enum dtype first = rounds ? self->dtype : dtype;
    TRY(needs_own_cast(self, node, *tensor, first) ? add_own_cast(self, node, input, first)
                                                   : deliver(self, tensor, first));
    return rounds ? cast_to(self, tensor, dtype) : NULL;
}

static gdbg_status *connect(struct retyper *self, const struct function_results *results) {
    struct model *model = self->model;
    for (size_t id = 0; id < self->count; id++) {
        if (is_follower(self, model->nodes.items[id])) TRY(settle_follower(self, model->nodes.items[id]));
    }
    for (size_t id = 0; id < self->count; id++) {
        struct node *node = model->nodes.items[id];
        for (int i = 0; i < node->input_count; i++) TRY(connect_input(self, node, i));
    }
    for (size_t i = 0; i < model->functions.count; i++) {
        edge_list *edges = &results[i].function->results;
        for (size_t k = 0; k < edges->count; k++) TRY(deliver(self, &edges->items[k], results[i].dtypes[k]));
    }
    return NULL;
}

// The interface

static void replace_everywhere(const struct retyper *self, struct edge old, struct edge new) {
    const struct model *model = self->model;
    const edge_list *interface = self->how->interface;
    for (size_t i = 0; i < interface->count; i++) {
        if (edge_equal(interface->items[i], old)) interface->items[i] = new;
    }
    for (size_t i = 0; i < model->outputs.count; i++) {
        if (edge_equal(model->outputs.items[i].tensor, old)) model->outputs.items[i].tensor = new;
    }
    for (const struct signature *signature = model->signatures.items;
         signature && signature < model->signatures.items + model->signatures.count; signature++) {
        for (size_t i = 0; i < signature->output_count; i++) {
            if (edge_equal(signature->outputs[i].tensor, old)) signature->outputs[i].tensor = new;
        }
    }
}

static gdbg_status *name_inner(struct retyper *self, const struct node *node, const char *name, const char **out) {
    const char *wanted = arena_printf(&self->arena, "%s/in_%s", name, dtype_name(self->dtype));
    TRY(ALLOCATED(wanted));
    return edit_new_name(&self->edit, node->graph, wanted, out);
}

static gdbg_status *restore_value(struct retyper *self, struct edge value, enum dtype dtype) {
    const char *name = value.node->output_names[value.slot], *inner = NULL;
    struct edge source = value;
    struct node *cast = NULL;
    TRY(name_inner(self, value.node, name, &inner));
    TRY(edit_rename_value(&self->edit, value, inner));
    TRY(deliver(self, &source, self->dtype));
    TRY(edit_add_cast(&self->edit, source, dtype, NULL, &cast));
    TRY(edit_rename_value(&self->edit, (struct edge){cast, 0}, name));
    replace_everywhere(self, value, (struct edge){cast, 0});
    return NULL;
}

// A tensor is named after its node, so another node takes the name, and has all the outputs.
static gdbg_status *restore_node(struct retyper *self, struct node *node) {
    const char *name = node->name, *inner = NULL;
    struct edge *outputs = NULL;
    int64_t *dtypes = NULL;
    TRY(name_inner(self, node, name, &inner));
    TRY(edit_rename_node(&self->edit, node, inner));
    TRY(ARENA_NEW(&self->arena, outputs, node->output_count));
    TRY(ARENA_NEW(&self->model->arena, dtypes, node->output_count));
    for (int slot = 0; slot < node->output_count; slot++) {
        outputs[slot] = (struct edge){node, slot};
        size_t at = 0;
        while (at < self->how->interface->count && !edge_equal(self->how->interface->items[at], outputs[slot])) at++;
        if (at < self->how->interface->count) TRY(deliver(self, &outputs[slot], self->interface[at]));
        dtypes[slot] = edge_dtype(outputs[slot]);
    }
    struct node *front = NULL;
    TRY(edit_add_node(&self->edit, node, name, "IdentityN", outputs, node->output_count, &front));
    struct attr types = {"T", ATTR_TYPE, true, node->output_count, .ints = dtypes};
    TRY(ALLOCATED(front->attrs = arena_copy(&self->model->arena, &types, 1, sizeof types)));
    front->attr_count = 1;
    for (int slot = 0; slot < node->output_count; slot++)
        replace_everywhere(self, (struct edge){node, slot}, (struct edge){front, slot});
    return NULL;
}

// A variable is known by its name, so one that is fetched itself shows its new type.
static gdbg_status *restore_interface(struct retyper *self) {
    for (size_t i = 0; self->how->interface && i < self->how->interface->count; i++) {
        struct edge tensor = self->how->interface->items[i];
        if ((size_t)tensor.node->id >= self->count || node_purpose(tensor.node) == PURPOSE_VARIABLE) continue;
        if (edge_dtype(tensor) == self->interface[i] && !is_rounded(self, tensor)) continue;
        TRY(tensor.node->output_names ? restore_value(self, tensor, self->interface[i])
                                      : restore_node(self, self->model->nodes.items[tensor.node->id]));
    }
    return NULL;
}

// The whole

gdbg_status *model_retype(struct model *model, const struct retyping *retyping) {
    SCOPED(retyper) self = {model, retyping, retyping->target.dtype, {model}, .count = model->nodes.count};
    TRY(ARENA_NEW(&self.arena, self.roles, self.count));
    TRY(ARENA_NEW(&self.arena, self.nodes, self.count));
    TRY(choose_roles(&self));
    struct function_results *results = NULL;
    TRY(plan_results(&self, &results));
    for (size_t id = 0; id < self.count; id++) {
        struct node *node = model->nodes.items[id];
        if (self.roles[id] == FLOAT_COMPUTES) TRY(float_node_convert(model, node, &retyping->target));
        if (self.roles[id] == FLOAT_CARRIES || self.roles[id] == FLOAT_VARIABLE) TRY(widen_node(&self, node));
    }
    TRY(widen_stored_variables(&self));
    find_roots(&self);
    note_reads(&self, results);
    TRY(model_check_weights(model, convert_constants(&self)));
    TRY(connect(&self, results));
    TRY(restore_interface(&self));
    return edit_finish(&self.edit);
}
