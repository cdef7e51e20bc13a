#include "src/panes/variable_rows.h"

#include "runtime/graph/capture.h"
#include "runtime/graph/names.h"
#include "runtime/state/variable.h"

struct used_variable {
    struct edge tensor;
    struct bytes layer;
    size_t layer_order, order;
};
typedef VEC(struct used_variable) used_variables;

// ONNX has no variables. Its weights are the initializers that hold arrays of floats.
static bool is_stored_weight(const struct node *node) {
    const struct attr *value = node->op->opset.dialect == DIALECT_ONNX_GRAPH ? node_attr(node, "value") : NULL;
    return node_flow(node) == FLOW_CONSTANT && value && value->kind == ATTR_TENSOR && value->count &&
           dtype_is_float(node->outputs[0].dtype) && value->tensors[0].shape.rank > 0;
}

bool model_has_weights(const struct model *model) {
    for (size_t i = 0; i < model->main.nodes.count; i++) {
        if (node_is_variable(model->main.nodes.items[i]) || is_stored_weight(model->main.nodes.items[i])) return true;
    }
    return model->capture && model->capture->parameter_count;
}

// The variable or weight that a node works with in one of its inputs, or NULL.
static const struct node *weight_used(const struct training *training, const struct node *user, int input) {
    if (node_flow(user) != FLOW_KERNEL || node_has(user, OP_HOUSEKEEPING) || node_purpose(user) == PURPOSE_ASSIGN)
        return NULL;
    tensor_id id = flow_input(&training->flow, user, input);
    if (training->variable_of[id]) return training->variable_of[id];
    const struct node *original = flow_node(&training->flow, flow_original(&training->flow, id));
    return is_stored_weight(original) ? original : NULL;
}

// Its own name says which layer a variable is of, unless the model has modules or the name no scope.
static struct bytes layer_of(const struct layer_map *map, const struct node *variable, const struct node *user) {
    struct bytes own = layer_path_of_name(bytes_of(variable->name));
    return (own.size && !map->has_modules) || !user ? own : layer_place(map, user)->path;
}

static gdbg_status *list_used(const struct training *training, const struct layer_map *map, bool *is_listed,
                              used_variables *out) {
    const struct model *model = map->model;
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        for (size_t id = 0; id < model->nodes.count; id++) {
            const struct node *user = model->nodes.items[id];
            for (int i = 0; i < user->input_count && training->flow.is_active[id] && map->places[id].stage == stage;
                 i++) {
                const struct node *variable = weight_used(training, user, i);
                if (!variable || is_listed[variable->id]) continue;
                is_listed[variable->id] = true;
                TRY(VEC_PUSH(out, (struct used_variable){{variable}, layer_of(map, variable, user)}));
            }
        }
    }
    for (size_t i = 0; i < model->main.nodes.count; i++) {
        const struct node *node = model->main.nodes.items[i];
        if (node_is_variable(node) && !node->defect && !is_listed[node->id])
            TRY(VEC_PUSH(out, (struct used_variable){{node}, layer_of(map, node, NULL)}));
    }
    return NULL;
}

static int compare_used(const void *a, const void *b) {
    const struct used_variable *x = a, *y = b;
    if (x->layer_order != y->layer_order) return x->layer_order < y->layer_order ? -1 : 1;
    return (x->order > y->order) - (x->order < y->order);
}

static bool is_scalar(const struct node *node) {
    return node_is_variable(node) && attr_shape(node, "shape")->rank == 0;
}

// Groups that hold only counters, rates and scales come last.
static gdbg_status *group_by_layer(used_variables *used) {
    SCOPED(strmap) firsts = {0};
    for (size_t i = 0; i < used->count; i++) {
        struct used_variable *variable = &used->items[i];
        const struct used_variable *first = strmap_get(&firsts, variable->layer);
        variable->order = i + (is_scalar(variable->tensor.node) ? used->count : 0);
        if (!first || variable->order < first->order) TRY(strmap_put(&firsts, variable->layer, variable));
    }
    for (size_t i = 0; i < used->count; i++)
        used->items[i].layer_order = ((const struct used_variable *)strmap_get(&firsts, used->items[i].layer))->order;
    if (used->count) qsort(used->items, used->count, sizeof *used->items, compare_used);
    return NULL;
}

static struct bytes name_within(struct bytes name, struct bytes layer) {
    bool is_within = layer.size && name.size > layer.size + 1 && bytes_start_with(name, layer) &&
                     strchr("/.", name.data[layer.size]);
    return is_within ? (struct bytes){name.data + layer.size + 1, name.size - layer.size - 1} : name;
}

static gdbg_status *add_variable(const struct training *training, struct used_variable used, size_t layer,
                                 variable_rows *out) {
    const struct trained_variable *trained = training_variable(training, used.tensor.node);
    struct bytes name = bytes_of(trained ? trained->name : used.tensor.node->name);
    size_t own = out->count;
    TRY(VEC_PUSH(out, (struct variable_row){ROW_VARIABLE, name_within(name, used.layer), used.tensor, layer}));
    if (trained && trained->gradient.node)
        TRY(VEC_PUSH(out, (struct variable_row){ROW_GRADIENT, bytes_of("gradient"), trained->gradient, own}));
    for (size_t i = 0; trained && i < trained->slots.count; i++) {
        const struct node *slot = trained->slots.items[i];
        TRY(VEC_PUSH(out, (struct variable_row){ROW_SLOT, name_within(bytes_of(slot->name), name), {slot}, own}));
    }
    out->items[own].part_count = out->count - own - 1;
    return NULL;
}

gdbg_status *variable_rows_find(const struct training *training, const struct layer_map *map, variable_rows *out) {
    AUTO_FREE bool *is_listed = NULL;
    TRY(NEW(is_listed, map->model->nodes.count));
    for (size_t i = 0; i < training->variables.count; i++) {
        const node_list *slots = &training->variables.items[i].slots;
        for (size_t each = 0; each < slots->count; each++) is_listed[slots->items[each]->id] = true;
    }
    AUTO_FREE used_variables used = {0};
    TRY(list_used(training, map, is_listed, &used));
    TRY(group_by_layer(&used));
    size_t layer = 0;
    for (size_t i = 0; i < used.count; i++) {
        if (i == 0 || used.items[i].layer_order != used.items[i - 1].layer_order) {
            layer = out->count;
            TRY(VEC_PUSH(out, (struct variable_row){ROW_LAYER, used.items[i].layer}));
        }
        TRY(add_variable(training, used.items[i], layer, out));
    }
    return NULL;
}
