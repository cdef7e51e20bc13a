#include "src/training/training.h"

#include "runtime/graph/capture.h"
#include "runtime/graph/gradients.h"

// Beside those of the header.
enum { MARK_GRADIENT = 1 << 2, MARK_AFTER_PRODUCT = 1 << 3, MARK_BEFORE_GRADIENT = 1 << 4, MARK_BEFORE_LOSS = 1 << 5 };

void training_free(struct training *training) {
    for (size_t i = 0; i < training->variables.count; i++) {
        free(training->variables.items[i].updates.items);
        free(training->variables.items[i].slots.items);
    }
    free(training->variables.items);
    free(training->marks);
    free(training->variable_of);
    flow_free(&training->flow);
    *training = (struct training){0};
}

const struct trained_variable *training_variable(const struct training *training, const struct node *node) {
    for (size_t i = 0; i < training->variables.count; i++) {
        if (training->variables.items[i].value.node == node) return &training->variables.items[i];
    }
    return NULL;
}

// Marks

static gdbg_status *spread(const struct training *self, uint32_t mark, int direction) {
    return flow_spread(&self->flow, (struct flow_spread){self->marks, mark, direction});
}

static void follow_variables(const struct training *self) {
    const struct flow *flow = &self->flow;
    for (size_t i = 0; i < flow->order.count; i++) {
        tensor_id id = flow->order.items[i];
        struct flow_links sources = flow_sources(flow, id);
        if (node_purpose(flow_node(flow, id)) == PURPOSE_VARIABLE)
            self->variable_of[id] = flow_node(flow, id);
        else if (sources.count && sources.items[0].kind == LINK_COPIES)
            self->variable_of[id] = self->variable_of[sources.items[0].from];
    }
}

// A tape sums, or joins the slices of, the gradients that several uses give a tensor outside its own scope.
static bool gathers_gradients(const struct training *self, tensor_id id) {
    if (!NODE_COMPUTES(flow_node(&self->flow, id), MATH_ADD, MATH_CONCAT)) return false;
    struct flow_links sources = flow_sources(&self->flow, id);
    size_t gradients = 0;
    for (size_t i = 0; i < sources.count; i++) {
        tensor_id part = sources.items[i].from;
        if (!dtype_is_float(flow_dtype(&self->flow, part))) continue;
        if (!((self->marks[part] | self->marks[flow_original(&self->flow, part)]) & MARK_GRADIENT)) return false;
        gradients++;
    }
    return gradients > 1;
}

// The input through which an optimizer's op takes the gradient, or -1.
static int gradient_input(const struct node *node) {
    for (int i = 2; node_updates_variable(node) && i < node->input_count; i++) {
        const struct op_arg *arg = node_input_arg(node, i);
        if (arg && (strcmp(arg->name, "grad") == 0 || strcmp(arg->name, "delta") == 0)) return i;
    }
    return -1;
}

static gdbg_status *mark_passes(const struct training *self) {
    const struct flow *flow = &self->flow;
    for (size_t i = 0; i < flow->order.count; i++) {
        tensor_id id = flow->order.items[i];
        const struct node *node = flow_node(flow, id);
        if (node_is_gradient(node) || gathers_gradients(self, id)) self->marks[id] |= MARK_GRADIENT;
        // A loop's gradient has copies of the handles and values of the forward pass.
        bool is_gradient = (self->marks[id] & MARK_GRADIENT) && !self->variable_of[id];
        if (is_gradient || NODE_COMPUTES(node, MATH_CHAIN_RULE, MATH_SQRT_GRADIENT))
            self->marks[id] |= MARK_BACKWARD | MARK_IN_MODEL;
        if (gradient_input(node) >= 0) {
            self->marks[flow_input(flow, node, gradient_input(node))] |= MARK_BACKWARD;
            self->marks[flow_input(flow, node, 0)] |= MARK_IN_MODEL;
        }
        if (node_is_product(node)) self->marks[id] |= MARK_AFTER_PRODUCT;
    }
    TRY(spread(self, MARK_BACKWARD, DOWNSTREAM));
    TRY(spread(self, MARK_AFTER_PRODUCT, DOWNSTREAM));
    for (tensor_id id = 0; id < flow->count; id++) {
        if ((self->marks[id] & (MARK_AFTER_PRODUCT | MARK_BACKWARD)) == MARK_AFTER_PRODUCT)
            self->marks[id] |= MARK_IN_MODEL;
    }
    return spread(self, MARK_IN_MODEL, UPSTREAM);
}

// From an update back to its gradient

struct update_walk {
    const struct training *training;
    node_list *writers; // by the node id of a variable: those that write what comes of gradients
    uint32_t *walks;    // by tensor id: the last walk that came there
    uint32_t number;
    VEC(struct flow_link) queue; // each leads from a tensor that is yet to be looked at towards the update
};

static void update_walk_free(struct update_walk *walk) {
    for (size_t i = 0; walk->writers && i < walk->training->flow.model->nodes.count; i++) free(walk->writers[i].items);
    free(walk->writers);
    free(walk->walks);
    free(walk->queue.items);
}

static bool is_in_model(const struct training *self, const struct node *variable) {
    return self->marks[flow_output(&self->flow, variable)] & MARK_IN_MODEL;
}

static gdbg_status *queue_sources(struct update_walk *walk, tensor_id id) {
    struct flow_links sources = flow_sources(&walk->training->flow, id);
    for (size_t i = 0; i < sources.count; i++) {
        if (walk->walks[sources.items[i].from] == walk->number) continue;
        walk->walks[sources.items[i].from] = walk->number;
        TRY(VEC_PUSH(&walk->queue, sources.items[i]));
    }
    return NULL;
}

static gdbg_status *queue_writers(struct update_walk *walk, const struct node *variable) {
    const node_list *writers = &walk->writers[variable->id];
    for (size_t i = 0; i < writers->count; i++)
        TRY(queue_sources(walk, flow_output(&walk->training->flow, writers->items[i])));
    return NULL;
}

// Whether it is a scalar variable that the gradients were computed from, or its reciprocal.
static bool is_loss_scale(const struct training *self, tensor_id id) {
    enum { MOST_STEPS = 8 };
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        const struct node *variable = self->variable_of[id];
        if (variable) return is_in_model(self, variable) && attr_shape(variable, "shape")->rank == 0;
        const struct node *node = flow_node(&self->flow, flow_original(&self->flow, id));
        if (!NODE_COMPUTES(node, MATH_CAST, MATH_RECIPROCAL, MATH_DIVIDE) || !node->input_count) break;
        id = flow_input(&self->flow, node, node->input_count - 1);
    }
    return false;
}

// The gradient as the optimizer is meant to get it. `walk` has come from the update by way of its unscaling.
static tensor_id undo_loss_scale(const struct update_walk *walk, size_t position) {
    const struct training *self = walk->training;
    tensor_id scaled = walk->queue.items[position].from, next = walk->queue.items[position].to;
    for (size_t i = position; flow_is_copy(&self->flow, next) && i-- > 0;) {
        if (walk->queue.items[i].from == next) next = walk->queue.items[i].to;
    }
    const struct node *node = flow_node(&self->flow, next);
    bool unscales = NODE_COMPUTES(node, MATH_DIVIDE, MATH_MULTIPLY) && node->input_count == 2 &&
                    is_loss_scale(self, flow_input(&self->flow, node, 1));
    return unscales ? next : scaled;
}

// The nearest gradient, which a reduction does not lead to: that would be some other's, by way of a global norm.
static gdbg_status *walk_to_gradient(struct update_walk *walk, struct trained_variable *variable) {
    const struct training *self = walk->training;
    const struct flow *flow = &self->flow;
    tensor_id found = NO_TENSOR, last_resort = NO_TENSOR;
    walk->number++;
    walk->queue.count = 0;
    TRY(queue_writers(walk, variable->value.node));
    for (size_t next = 0; next < walk->queue.count; next++) {
        tensor_id id = walk->queue.items[next].from;
        const struct node *node = flow_node(flow, id), *slot = self->variable_of[id];
        if (slot) {
            if (is_in_model(self, slot) || !walk->writers[slot->id].count || node_list_has(&variable->slots, slot))
                continue;
            TRY(VEC_PUSH(&variable->slots, slot));
            TRY(queue_writers(walk, slot));
        } else if (!dtype_is_float(flow_dtype(flow, id))) {
            continue;
        } else if (self->marks[id] & MARK_GRADIENT) {
            if (found == NO_TENSOR) found = undo_loss_scale(walk, next);
        } else if (node_family(node) == FAMILY_REDUCTION || node_is_product(node)) {
            if (last_resort == NO_TENSOR && (self->marks[id] & MARK_BACKWARD)) last_resort = id;
        } else {
            TRY(queue_sources(walk, id));
        }
    }
    const struct node *update = variable->updates.items[0];
    if (found == NO_TENSOR && gradient_input(update) >= 0) found = flow_input(flow, update, gradient_input(update));
    if (found == NO_TENSOR) found = last_resort;
    if (found != NO_TENSOR) variable->gradient = flow->tensors[found];
    return NULL;
}

static gdbg_status *find_writers(struct update_walk *walk, bool of_slots) {
    const struct training *self = walk->training;
    for (size_t i = 0; i < self->flow.order.count; i++) {
        tensor_id id = self->flow.order.items[i];
        const struct node *node = flow_node(&self->flow, id);
        if (!node_updates_variable(node) || self->flow.tensors[id].slot) continue;
        // An optimizer's own op writes its slots too.
        for (int input = 0; input < (gradient_input(node) >= 0 ? node->input_count : 1); input++) {
            struct port port = node->input_ports[input];
            const struct node *variable = self->variable_of[flow_input(&self->flow, node, input)];
            if (!variable || (!port.is_ref && port.dtype != DT_RESOURCE) || is_in_model(self, variable) == of_slots)
                continue;
            if (!of_slots || (self->marks[id] & MARK_BACKWARD)) TRY(VEC_PUSH(&walk->writers[variable->id], node));
        }
    }
    return NULL;
}

static gdbg_status *add_if_trained(struct update_walk *walk, struct training *self, const struct node *node) {
    const node_list *writers = &walk->writers[node->id];
    if (!writers->count || !is_in_model(self, node) || !dtype_is_float(attr_type(node, "dtype"))) return NULL;
    TRY(VEC_PUSH(&self->variables, (struct trained_variable){node->name, {node, 0}}));
    struct trained_variable *variable = &self->variables.items[self->variables.count - 1];
    for (size_t i = 0; i < writers->count; i++) TRY(VEC_PUSH(&variable->updates, writers->items[i]));
    TRY(walk_to_gradient(walk, variable));
    if (variable->gradient.node) return NULL;
    free(variable->updates.items);
    free(variable->slots.items);
    self->variables.count--;
    return NULL;
}

static gdbg_status *find_updates(struct training *self) {
    const struct model *model = self->flow.model;
    TRY(mark_passes(self));
    SCOPED(update_walk) walk = {self};
    TRY(NEW(walk.writers, model->nodes.count));
    TRY(NEW(walk.walks, self->flow.count));
    TRY(find_writers(&walk, true));
    TRY(find_writers(&walk, false));
    for (size_t i = 0; i < model->nodes.count; i++) TRY(add_if_trained(&walk, self, model->nodes.items[i]));
    return NULL;
}

// A capture that lists its weights

static gdbg_status *take_parameters(struct training *self, const struct capture *capture) {
    const struct flow *flow = &self->flow;
    for (size_t i = 0; i < capture->parameter_count; i++) {
        const struct capture_parameter *parameter = &capture->parameters[i];
        struct trained_variable variable = {parameter->name};
        TRY(capture_find_tensor(flow->model, parameter->value, &variable.value));
        if (parameter->gradient) TRY(capture_find_tensor(flow->model, parameter->gradient, &variable.gradient));
        if (parameter->gradient) self->marks[flow_id(flow, variable.gradient)] |= MARK_BEFORE_GRADIENT;
        self->variable_of[flow_id(flow, variable.value)] = variable.value.node;
        TRY(VEC_PUSH(&self->variables, variable));
    }
    follow_variables(self);
    if (self->loss.node) self->marks[flow_id(flow, self->loss)] |= MARK_BEFORE_LOSS;
    TRY(spread(self, MARK_BEFORE_LOSS, UPSTREAM));
    TRY(spread(self, MARK_BEFORE_GRADIENT, UPSTREAM));
    for (tensor_id id = 0; id < flow->count; id++) {
        bool is_backward = (self->marks[id] & (MARK_BEFORE_GRADIENT | MARK_BEFORE_LOSS)) == MARK_BEFORE_GRADIENT;
        self->marks[id] |= is_backward ? MARK_BACKWARD : MARK_IN_MODEL;
    }
    return NULL;
}

gdbg_status *training_find(const struct model *model, const bool *included, struct training *out) {
    SCOPED(training) self = {0};
    const struct capture *capture = model->capture;
    TRY(flow_init(&self.flow, model, included));
    TRY(NEW(self.marks, self.flow.count));
    TRY(NEW(self.variable_of, self.flow.count));
    follow_variables(&self);
    if (capture && capture->loss) TRY(capture_find_tensor(model, capture->loss, &self.loss));
    TRY(capture && capture->parameter_count ? take_parameters(&self, capture) : find_updates(&self));
    *out = self;
    self = (struct training){0};
    return NULL;
}
