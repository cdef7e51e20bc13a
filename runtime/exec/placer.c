#include "runtime/exec/placer.h"

#include "runtime/device/device.h"
#include "runtime/graph/node_traits.h"
#include "runtime/kernels/device/support.h"
#include "runtime/state/variable.h"

enum wish { WISH_NONE = 0, WISH_CPU = 1, WISH_GPU = 2 };

// Nodes that belong together form a tree, whose root holds the wishes of them all.
struct colocated_node {
    int parent;
    unsigned wishes;
};

static struct colocated_node *group_of(struct colocated_node *members, const struct node *node) {
    int at = node->id;
    for (; members[at].parent != at; at = members[at].parent) members[at].parent = members[members[at].parent].parent;
    return &members[at];
}

static void unite(struct colocated_node *members, const struct node *a, const struct node *b) {
    struct colocated_node *kept = group_of(members, a), *joined = group_of(members, b);
    kept->wishes |= joined->wishes;
    joined->parent = kept->parent;
}

// Any GPU means the session's. So does a device that is not here, since a request is soft.
static enum wish own_wish(const struct node *node) {
    struct device_spec spec = device_spec_parse(node->device);
    return spec.type == DEVICE_CPU ? WISH_CPU : spec.type == DEVICE_GPU ? WISH_GPU : WISH_NONE;
}

static void join_companions(struct colocated_node *members, const struct node *node) {
    const struct bytes prefix = bytes_of("loc:@");
    const struct attr *classes = attr_list(node, "_class", ATTR_STRING);
    for (const struct bytes *name = classes->strings; name && name < classes->strings + classes->count; name++) {
        if (!bytes_start_with(*name, prefix)) continue;
        const struct node *other =
            graph_node(node->graph, (struct bytes){name->data + prefix.size, name->size - prefix.size});
        if (other) unite(members, node, other);
    }
    // A call may take the variables of several devices.
    if (node->defect || node_flow(node) != FLOW_KERNEL || !node->op->known) return;
    for (int i = 0; i < node->input_count; i++) {
        bool takes_handle = node->input_ports[i].is_ref || node->input_ports[i].dtype == DT_RESOURCE;
        if (takes_handle && node_is_variable(node->inputs[i].node)) unite(members, node, node->inputs[i].node);
    }
}

static enum wish wish_of(struct colocated_node *members, const struct node *node) {
    enum wish own = own_wish(node);
    return own ? own : (enum wish)group_of(members, node)->wishes;
}

struct placer {
    const struct model *model;
    struct colocated_node *members;
    uint8_t *called_from; // wishes, by the id of a function's first node
};

static bool stays_on_cpu(const struct placer *placer, const struct node *node) {
    enum wish wish = wish_of(placer->members, node);
    if (wish == WISH_NONE && node->graph->name) wish = placer->called_from[node->graph->nodes.items[0]->id];
    return wish == WISH_CPU;
}

static bool note_call(struct placer *placer, const struct node *call, struct bytes name) {
    const struct graph *function = model_function(placer->model, name);
    if (!function || function->nodes.count == 0) return false;
    uint8_t *wishes = &placer->called_from[function->nodes.items[0]->id], before = *wishes;
    bool prepares_data = node_purpose(call) == PURPOSE_DATASET && !node_has(call, OP_MAY_BE_LOOP);
    *wishes |= prepares_data || stays_on_cpu(placer, call) ? WISH_CPU : WISH_GPU;
    return *wishes != before;
}

// Returns whether it has learnt anything. A function's own calls count once it is known to be called.
static bool note_calls(struct placer *placer) {
    bool learnt = false;
    for (size_t id = 0; id < placer->model->nodes.count; id++) {
        const struct node *node = placer->model->nodes.items[id];
        if (node->graph->name && !placer->called_from[node->graph->nodes.items[0]->id]) continue;
        learnt |= note_call(placer, node, bytes_of(node->op->name));
        for (const struct attr *attr = node->attrs; attr && attr < node->attrs + node->attr_count; attr++) {
            for (int i = 0; attr->kind == ATTR_FUNC && i < attr->count; i++)
                learnt |= note_call(placer, node, attr->strings[i]);
        }
    }
    return learnt;
}

static bool has_strings(const struct port *ports, int count) {
    for (int i = 0; i < count; i++) {
        if (ports[i].dtype == DT_STRING) return true;
    }
    return false;
}

static bool device_can_run(const struct model *model, const struct kernel_registry *registry, const struct node *node) {
    if (node->defect) return false;
    if (model_function(model, bytes_of(node->op->name))) return true;
    if (has_strings(node->outputs, node->output_count)) return false;
    if (node_flow(node) != FLOW_KERNEL) return true;
    return !has_strings(node->input_ports, node->input_count) && device_kernel_for(node, kernel_choose(registry, node));
}

static bool has_only_bools_and_integers(const struct port *ports, int count) {
    for (int i = 0; i < count; i++) {
        if (ports[i].dtype != DT_BOOL && !dtype_is_integer(ports[i].dtype)) return false;
    }
    return true;
}

// Logic on what the host has found out about shapes and indices often leads back to them, which would mean a wait.
static bool continues_host_logic(const struct node *node, const bool *on_device) {
    if (node_flow(node) != FLOW_KERNEL || !has_only_bools_and_integers(node->input_ports, node->input_count) ||
        !has_only_bools_and_integers(node->outputs, node->output_count))
        return false;
    bool follows_host = false;
    for (int i = 0; i < node->input_count; i++) {
        const struct node *source = node->inputs[i].node;
        if (node->input_ports[i].dtype != DT_BOOL || node_flow(source) == FLOW_CONSTANT) continue;
        if (source->id > node->id || on_device[source->id]) return false;
        follows_host = true;
    }
    return follows_host;
}

static bool runs_by(const struct kernel_registry *registry, const struct node *node, device_test *test) {
    if (node->defect || node_flow(node) != FLOW_KERNEL) return false;
    const struct device_kernel *kernel = device_kernel_for(node, kernel_choose(registry, node));
    return kernel && kernel->suits == test;
}

// Floats that the host has, or makes of integers, would go up only to come down again as integers.
static bool casts_host_floats(const struct kernel_registry *registry, const struct node *node, const bool *on_device) {
    if (!runs_by(registry, node, device_casts) || !dtype_is_integer(node->outputs[0].dtype)) return false;
    while (node->input_count && node->inputs[0].node->id < node->id) {
        node = node->inputs[0].node;
        enum op_flow flow = node_flow(node);
        if (!on_device[node->id] || flow == FLOW_CONSTANT || flow == FLOW_PLACEHOLDER) return true;
        if (flow != FLOW_IDENTITY && !runs_by(registry, node, device_passes_on))
            return runs_by(registry, node, device_casts) && dtype_is_integer(node->input_ports[0].dtype);
    }
    return false;
}

// Keras makes floats of its labels, and then integers again. Such a cast stays on the host, to spare the run a wait.
// A node mostly comes after those that it reads, so this goes backwards.
static gdbg_status *keep_round_trips_on_host(const struct model *model, const struct kernel_registry *registry,
                                             bool *on_device) {
    AUTO_FREE bool *is_read_on_host = NULL;
    TRY(NEW(is_read_on_host, model->nodes.count));
    for (size_t id = model->nodes.count; id--;) {
        const struct node *node = model->nodes.items[id];
        if (node->defect) continue;
        bool has_kernel = node_flow(node) == FLOW_KERNEL;
        bool comes_down = on_device[id] && is_read_on_host[id];
        if (comes_down && runs_by(registry, node, device_casts) && dtype_is_integer(node->input_ports[0].dtype))
            on_device[id] = false;
        bool passes_on = node_flow(node) == FLOW_IDENTITY || (comes_down && runs_by(registry, node, device_passes_on));
        if (passes_on ? !is_read_on_host[id] : on_device[id] || !has_kernel) continue;
        for (int i = 0; i < node->input_count; i++)
            is_read_on_host[node->inputs[i].node->id] |= dtype_is_float(node->input_ports[i].dtype);
    }
    return NULL;
}

gdbg_status *placer_place(const struct model *model, const struct kernel_registry *registry, bool *on_device) {
    AUTO_FREE struct colocated_node *members = NULL;
    AUTO_FREE uint8_t *called_from = NULL;
    TRY(NEW(members, model->nodes.count));
    TRY(NEW(called_from, model->nodes.count));
    for (size_t id = 0; id < model->nodes.count; id++)
        members[id] = (struct colocated_node){(int)id, own_wish(model->nodes.items[id])};
    for (size_t id = 0; id < model->nodes.count; id++) join_companions(members, model->nodes.items[id]);
    struct placer placer = {model, members, called_from};
    while (model->functions.count && note_calls(&placer)) continue;
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        on_device[id] = !stays_on_cpu(&placer, node) && device_can_run(model, registry, node) &&
                        (node->defect || !continues_host_logic(node, on_device)) &&
                        !casts_host_floats(registry, node, on_device);
    }
    return keep_round_trips_on_host(model, registry, on_device);
}
