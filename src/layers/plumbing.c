#include "src/layers/marking.h"

#include "runtime/graph/capture.h"
#include "runtime/graph/gradients.h"
#include "runtime/graph/node_traits.h"

// What a value is made of, if that is nothing that the model's inputs hold.
enum makeup { MAKEUP_DATA, MAKEUP_STORED, MAKEUP_SHAPES };

static bool gives_only(const struct node *node, bool (*is_wanted)(enum dtype dtype)) {
    for (int slot = 0; slot < node->output_count; slot++) {
        if (!is_wanted(node->outputs[slot].dtype)) return false;
    }
    return node->output_count > 0;
}

static bool is_handle(enum dtype dtype) { return dtype == DT_RESOURCE; }

static bool is_countable(enum dtype dtype) { return dtype_is_integer(dtype) || dtype == DT_BOOL; }

static bool passes_values_on(const struct node *node) {
    enum op_flow flow = node_flow(node);
    if (flow != FLOW_KERNEL) return flow != FLOW_PLACEHOLDER && flow < FLOW_CALL;
    return (node_family(node) == FAMILY_COPY && !node_effects(node) && !node_is_model_input(node)) ||
           gives_only(node, is_handle);
}

static enum makeup makeup_of_source(const struct node *node) {
    if (node_math(node) == MATH_SHAPE) return MAKEUP_SHAPES;
    bool is_stored =
        node_flow(node) == FLOW_CONSTANT || node_purpose(node) == PURPOSE_VARIABLE || node_reads_whole_variable(node);
    return is_stored ? MAKEUP_STORED : MAKEUP_DATA;
}

// Once all of its inputs are known to be no data.
static enum makeup makeup_of_result(const struct node *node, const uint8_t *makeups) {
    enum makeup makeup = MAKEUP_STORED;
    for (int i = 0; i < node->input_count; i++) makeup = MAX(makeup, (enum makeup)makeups[node->inputs[i].node->id]);
    if (node_effects(node) || node_flow(node) >= FLOW_CALL || node_is_model_input(node)) return MAKEUP_DATA;
    if (passes_values_on(node) || node_has(node, OP_KEEPS_ORDER) || NODE_COMPUTES(node, MATH_CAST, MATH_TRANSPOSE))
        return makeup;
    // Gradients take the shapes that are known beforehand from constants.
    bool is_of_shapes = makeup == MAKEUP_SHAPES || node_is_gradient(node);
    return is_of_shapes && gives_only(node, is_countable) ? MAKEUP_SHAPES : MAKEUP_DATA;
}

gdbg_status *mark_plumbing(struct layer_map *map) {
    const struct model *model = map->model;
    AUTO_FREE uint8_t *makeups = NULL;
    AUTO_FREE int *inputs_known = NULL;
    AUTO_FREE node_list pending = {0};
    TRY(NEW(makeups, model->nodes.count));
    TRY(NEW(inputs_known, model->nodes.count));
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        map->places[id].is_plumbing = passes_values_on(node);
        map->places[id].is_weight = node_is_model_input(node) && capture_parameter_of(model, (struct edge){node, 0});
        makeups[id] = (uint8_t)(map->places[id].is_weight ? MAKEUP_STORED : makeup_of_source(node));
        if (makeups[id]) TRY(VEC_PUSH(&pending, node));
    }
    while (pending.count) {
        const struct node *node = pending.items[--pending.count];
        map->places[node->id].is_plumbing = true;
        size_t count = 0;
        const struct neighbour *users = consumers_of(&map->consumers, node, &count);
        for (size_t i = 0; i < count; i++) {
            const struct node *user = users[i].node;
            if (users[i].is_control || makeups[user->id] || ++inputs_known[user->id] < user->input_count) continue;
            makeups[user->id] = (uint8_t)makeup_of_result(user, makeups);
            if (makeups[user->id]) TRY(VEC_PUSH(&pending, user));
        }
    }
    return NULL;
}
