#include "src/job/graph_hints.h"

#include "runtime/graph/node_traits.h"
#include "runtime/state/variable.h"

static gdbg_status *need(const struct node *node, bool *needed, node_list *stack) {
    if (needed[node->id]) return NULL;
    needed[node->id] = true;
    return VEC_PUSH(stack, node);
}

static gdbg_status *need_unless_fed(const struct run_request *request, struct edge tensor, bool *needed,
                                    node_list *stack) {
    for (size_t i = 0; i < request->feed_count; i++) {
        if (edge_equal(request->feeds[i], tensor)) return NULL;
    }
    return need(tensor.node, needed, stack);
}

gdbg_status *find_needed_nodes(const struct model *model, const struct run_request *request, node_list *out) {
    AUTO_FREE bool *needed = NULL;
    TRY(NEW(needed, model->nodes.count));
    AUTO_FREE node_list stack = {0};
    for (size_t i = 0; i < request->fetch_count; i++)
        TRY(need_unless_fed(request, request->fetches[i], needed, &stack));
    for (size_t i = 0; i < request->target_count; i++) TRY(need(request->targets[i], needed, &stack));
    while (stack.count) {
        const struct node *node = stack.items[--stack.count];
        for (int i = 0; i < node->input_count; i++) TRY(need_unless_fed(request, node->inputs[i], needed, &stack));
        for (int i = 0; i < node->control_count; i++) TRY(need(node->controls[i], needed, &stack));
    }
    for (size_t i = 0; i < model->main.nodes.count; i++) {
        if (needed[model->main.nodes.items[i]->id]) TRY(VEC_PUSH(out, model->main.nodes.items[i]));
    }
    return NULL;
}

struct shape declared_shape(struct edge tensor) {
    const struct node *node = tensor.node;
    bool is_constant = node_flow(node) == FLOW_CONSTANT && !node->defect && !node_is_model_input(node);
    if (is_constant) return node_attr(node, "value")->tensors[0].shape;
    const struct declared_value *declared = model_declaration(node->graph->model, tensor);
    if (declared) return declared->shape;
    bool has_own = node_is_model_input(node) || (node_is_variable(node) && node->outputs[0].is_ref);
    if (has_own && attr_shape(node, "shape")->rank != SHAPE_UNKNOWN) return *attr_shape(node, "shape");
    const struct attr *shapes = attr_list(node, "output_shapes", ATTR_SHAPE);
    if (tensor.slot >= shapes->count) shapes = attr_list(node, "_output_shapes", ATTR_SHAPE);
    return tensor.slot < shapes->count ? shapes->shapes[tensor.slot] : (struct shape){.rank = SHAPE_UNKNOWN};
}

// The shape of the weights that `consumer` applies, as far as it is known.
static struct shape weights_shape(const struct node *consumer) {
    struct edge weights = consumer->inputs[1];
    for (int hops = 0; hops < 4 && weights.node->input_count == 1 &&
                       (node_flow(weights.node) == FLOW_IDENTITY || node_reads_whole_variable(weights.node));
         hops++) {
        weights = weights.node->inputs[0];
    }
    return node_is_variable(weights.node) ? *attr_shape(weights.node, "shape") : declared_shape(weights);
}

// What a convolution or a matrix product that takes the tensor directly says about it.
static struct shape shape_from_consumers(struct edge tensor) {
    const node_list *nodes = &tensor.node->graph->nodes;
    for (size_t i = 0; i < nodes->count; i++) {
        const struct node *node = nodes->items[i];
        if (node->input_count != 2 || !edge_equal(node->inputs[0], tensor)) continue;
        struct shape weights = weights_shape(node);
        // Only a product that takes nothing but matrices tells the rank.
        if (node_has(node, OP_MATRICES_ONLY) && weights.rank == 2 && !node_transposes(node, 0))
            return *SHAPE(SHAPE_UNKNOWN, weights.dims[node_transposes(node, 1)]);
        int channels = node_channel_axis(node, weights.rank), taken = node_filter_input_axis(node, weights.rank);
        if (channels >= 0 && taken >= 0) {
            struct shape image = {.rank = weights.rank};
            for (int axis = 0; axis < image.rank; axis++) image.dims[axis] = SHAPE_UNKNOWN;
            image.dims[channels] = weights.dims[taken];
            return image;
        }
    }
    return (struct shape){.rank = SHAPE_UNKNOWN};
}

static bool parses_examples(const struct node *node) {
    return node_purpose(node) == PURPOSE_PARSE_EXAMPLE || node_purpose(node) == PURPOSE_PARSE_EXAMPLES;
}

static bool keeps_elements(const struct node *node) {
    return node->input_count && (node_flow(node) == FLOW_IDENTITY || node_has(node, OP_KEEPS_ORDER));
}

struct edge encoded_input(const struct node *node) {
    bool parses_dense =
        parses_examples(node) && attr_list(node, "dense_shapes", ATTR_SHAPE)->count == node->output_count;
    bool decodes = node_purpose(node) == PURPOSE_DECODE_SOUND || node_purpose(node) == PURPOSE_DECODE_PICTURE;
    if (node->defect || !(parses_dense || decodes)) return (struct edge){0};
    struct edge source = node->inputs[0];
    for (int hops = 0; hops < 4 && keeps_elements(source.node); hops++) source = source.node->inputs[0];
    return node_is_placeholder(source.node) ? source : (struct edge){0};
}

bool model_parses_examples(const struct model *model) {
    for (size_t i = 0; i < model->nodes.count; i++) {
        if (parses_examples(model->nodes.items[i])) return true;
    }
    return false;
}

bool node_is_iterator_read(const struct node *node) {
    if (node_purpose(node) != PURPOSE_READ_ITERATOR) return false;
    for (int i = 0; i < node->output_count; i++) {
        if (dtype_kind(node->outputs[i].dtype) == KIND_OPAQUE) return false;
    }
    return true;
}

static int64_t attr_or(const struct node *node, const char *name, int64_t fallback) {
    return attr_int(node, name) > 0 ? attr_int(node, name) : fallback;
}

static struct shape decoded_shape(struct edge tensor) {
    const struct node *node = tensor.node;
    if (node_purpose(node) == PURPOSE_DECODE_PICTURE)
        return *SHAPE(SHAPE_UNKNOWN, SHAPE_UNKNOWN, attr_or(node, "channels", 3));
    if (node_purpose(node) == PURPOSE_DECODE_SOUND) {
        return tensor.slot ? *SCALAR_SHAPE
                           : *SHAPE(attr_or(node, "desired_samples", 16000), attr_or(node, "desired_channels", 1));
    }
    const struct shape *feature = &attr_list(node, "dense_shapes", ATTR_SHAPE)->shapes[tensor.slot];
    struct shape shape = node_purpose(node) == PURPOSE_PARSE_EXAMPLE ? *SCALAR_SHAPE : *SHAPE(SHAPE_UNKNOWN);
    bool known = feature->rank >= 0 && status_ok(shape_append_span(&shape, feature, 0, feature->rank));
    return known ? shape : (struct shape){.rank = SHAPE_UNKNOWN};
}

struct shape implied_shape(struct edge tensor) {
    struct shape shape = encoded_input(tensor.node).node ? decoded_shape(tensor) : declared_shape(tensor);
    if (shape_is_known(&shape)) return shape;
    struct shape wanted = shape_from_consumers(tensor);
    if (shape.rank == SHAPE_UNKNOWN) return wanted;
    for (int i = 0; i < shape.rank && wanted.rank == shape.rank; i++) {
        if (shape.dims[i] < 0) shape.dims[i] = wanted.dims[i];
    }
    return shape;
}

struct shape plausible_shape(struct edge tensor) {
    struct shape shape = implied_shape(tensor);
    bool has_batch = node_purpose(tensor.node) != PURPOSE_DECODE_PICTURE;
    shape.rank = MAX(shape.rank, 0);
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] < 0) shape.dims[i] = i == 0 && has_batch ? 1 : PLAUSIBLE_SIZE;
    }
    return shape;
}

// The first assignment in the file that is not a saver's: TensorFlow writes it with the variable.
void find_initialisers(const struct model *model, const struct node **by_variable) {
    for (size_t i = 0; i < model->main.nodes.count; i++) {
        const struct node *node = model->main.nodes.items[i];
        if (node->defect || node_purpose(node) != PURPOSE_ASSIGN) continue;
        const struct node *variable = node->inputs[0].node, *value = node->inputs[1].node;
        if (node_flow(value) == FLOW_IDENTITY && value->input_count == 1) value = value->inputs[0].node;
        if (!node_is_variable(variable) || node_purpose(value) == PURPOSE_RESTORE || node_is_placeholder(value))
            continue;
        bool named_after_it = bytes_start_with(bytes_of(node->name), bytes_of(variable->name)) &&
                              strcmp(node->name + strlen(variable->name), "/Assign") == 0;
        if (!by_variable[variable->id] || named_after_it) by_variable[variable->id] = node;
    }
}
