#include "src/views/model_view.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/titles.h"
#include "runtime/kernels/queues/usage.h"
#include "runtime/state/variable.h"
#include "src/job/choices.h"
#include "src/job/graph_hints.h"
#include "src/views/capture_view.h"
#include "src/views/op_census.h"

#include <inttypes.h>

// JSON lists everything.
enum { MOST_LISTED = 40, WIDEST_NAME = 60 };

// A tensor or a variable as the file declares it.
struct declaration {
    const char *key; // in a signature; may be NULL
    const struct node *node;
    int slot; // -1 for a variable
    enum dtype dtype;
    struct shape shape;
    bool has_default, unneeded;
};
typedef VEC(struct declaration) declaration_list;

static struct declaration declare_tensor(struct edge tensor) {
    return (struct declaration){NULL, tensor.node, tensor.slot, edge_dtype(tensor), declared_shape(tensor)};
}

static struct declaration declare_binding(const struct binding *binding) {
    struct declaration declaration = declare_tensor(binding->tensor);
    declaration.key = binding->key;
    if (binding->shape.rank != SHAPE_UNKNOWN) declaration.shape = binding->shape;
    return declaration;
}

static gdbg_status *declare_bindings(const struct binding *bindings, size_t count, declaration_list *out) {
    for (size_t i = 0; i < count; i++) TRY(VEC_PUSH(out, declare_binding(&bindings[i])));
    return NULL;
}

// One for each dimension, and NULL for those that have none. NULL if the file names no dimensions.
static const char *const *dimension_names(const struct declaration *declaration) {
    const struct declared_value *declared =
        model_declaration(declaration->node->graph->model, (struct edge){declaration->node, declaration->slot});
    return declared && shape_equal(&declared->shape, &declaration->shape) ? declared->dimension_names : NULL;
}

// "" for a dimension that has none.
static void write_dimension_names(const struct declaration *declaration, struct json *json) {
    const char *const *names = dimension_names(declaration);
    if (!names || shape_is_known(&declaration->shape)) return;
    json_open(json, "dimension_names", '[');
    for (int axis = 0; axis < declaration->shape.rank; axis++) json_text(json, NULL, names[axis] ? names[axis] : "");
    json_close(json, ']');
}

static void draw_shape(const struct declaration *declaration, struct row *row) {
    const char *const *names = dimension_names(declaration);
    row_add(row, STYLE_PLAIN, " [");
    for (int axis = 0; axis < declaration->shape.rank; axis++) {
        int64_t size = declaration->shape.dims[axis];
        if (size >= 0)
            row_add(row, STYLE_PLAIN, "%s%" PRId64, axis ? "," : "", size);
        else
            row_add(row, STYLE_PLAIN, "%s%s", axis ? "," : "", names && names[axis] ? names[axis] : "?");
    }
    row_add(row, STYLE_PLAIN, "]");
}

static void write_declaration(const struct declaration *declaration, struct json *json) {
    if (!json) return;
    SCOPED(text) name = {0};
    text_add_edge_name(&name, (struct edge){declaration->node, declaration->slot});
    json->text.failed |= name.failed;
    json_open(json, NULL, '{');
    json_text(json, "key", declaration->key);
    json_text(json, "name", text_string(&name));
    json_text(json, "op", declaration->node->op->name);
    if (declaration->dtype) json_text(json, "dtype", dtype_name(declaration->dtype));
    if (declaration->shape.rank >= 0)
        json_ints(json, "shape", declaration->shape.dims, (size_t)declaration->shape.rank);
    write_dimension_names(declaration, json);
    if (declaration->has_default) json_bool(json, "has_default", true);
    if (declaration->unneeded) json_bool(json, "needed", false);
    json_close(json, '}');
}

static size_t name_width(const struct declaration *declaration) {
    return (declaration->key ? strlen(declaration->key) + strlen(" = ") : 0) +
           edge_name_size((struct edge){declaration->node, declaration->slot});
}

static void draw_declaration(const struct declaration *declaration, size_t type_column, struct row *row) {
    if (declaration->key) row_add(row, STYLE_PLAIN, "%s = ", declaration->key);
    struct edge declared = {declaration->node, declaration->slot};
    row_add(row, STYLE_NAME, "%s%s", EDGE_ARGS(declared));
    row_pad(row, type_column);
    struct port type = {declaration->dtype};
    if (declaration->node->output_names) type = declaration->node->outputs[declaration->slot];
    row_add(row, STYLE_PLAIN, "%s", port_element(type) ? PORT_TEXT(type) : "unknown dtype");
    if (declaration->shape.rank >= 0) draw_shape(declaration, row);
    if (declaration->has_default) row_add(row, STYLE_QUIET, ", has a default");
    if (declaration->unneeded) row_add(row, STYLE_QUIET, ", not needed");
}

// Adds the JSON member `key`, and rows that start with `label`.
static void add_declarations(const char *key, const char *label, const declaration_list *list, struct page *page) {
    json_open(page_json(page), key, '[');
    for (size_t i = 0; i < list->count; i++) write_declaration(&list->items[i], page_json(page));
    json_close(page_json(page), ']');

    size_t listed = MIN(list->count, MOST_LISTED), width = 0;
    for (size_t i = 0; i < listed; i++) width = MAX(width, name_width(&list->items[i]));
    for (size_t i = 0; i < listed; i++) {
        struct row *row = page_row(page);
        row_add(row, STYLE_QUIET, "  %s", label);
        draw_declaration(&list->items[i], 2 + strlen(label) + MIN(width, WIDEST_NAME) + 2, row);
    }
    if (listed < list->count)
        page_say(page, STYLE_QUIET, "  ... and %zu more, which --json lists", list->count - listed);
}

static struct row *add_title(const char *title, struct page *page) {
    page_row(page);
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "%s", title);
    return row;
}

static void add_opsets(const struct model *model, struct page *page) {
    struct json *json = page_json(page);
    struct row *row = page_row(page);
    json_text(json, "producer_name", model->producer_name);
    json_int(json, "ir_version", model->producer);
    if (model->producer_name) row_add(row, STYLE_PLAIN, "Made by %s. ", model->producer_name);
    row_add(row, STYLE_PLAIN, "IR version %d", model->producer);
    json_open(json, "opsets", '[');
    for (size_t i = 0; i < model->opsets.count; i++) {
        struct opset opset = model->opsets.items[i];
        json_open(json, NULL, '{');
        json_text(json, "domain", opset.domain);
        json_int(json, "version", opset.version);
        json_close(json, '}');
        row_add(row, STYLE_PLAIN, ", %s %d", *opset.domain ? opset.domain : "opset", opset.version);
    }
    json_close(json, ']');
    row_add(row, STYLE_PLAIN, ".");
}

static void add_heading(const struct model *model, struct page *page) {
    struct json *json = page_json(page);
    size_t nodes = census_node_count(model);
    json_text(json, "path", model->path);
    json_text(json, "format", model->format);
    if (model->dialect != DIALECT_ONNX) json_int(json, "producer", model->producer);
    json_uint(json, "nodes", nodes);
    json_uint(json, "functions", model->functions.count);
    json_text(json, "checkpoint", model->checkpoint);
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "%s", model->path);
    row_add(row, STYLE_PLAIN, ": %s, %zu node%s", model->format, nodes, PLURAL(nodes));
    if (model->functions.count)
        row_add(row, STYLE_PLAIN, ", %zu %s%s", model->functions.count,
                model->dialect == DIALECT_ONNX ? "inner graph" : "function", PLURAL(model->functions.count));
    if (model->dialect == DIALECT_ONNX) add_opsets(model, page);
}

// Inputs and outputs

static gdbg_status *declare_placeholders(const struct model *model, const struct run_request *request,
                                         declaration_list *out) {
    AUTO_FREE node_list needed = {0};
    TRY(find_needed_nodes(model, request, &needed));
    for (size_t i = 0, next_needed = 0; i < model->main.nodes.count; i++) {
        const struct node *node = model->main.nodes.items[i];
        bool is_needed = next_needed < needed.count && needed.items[next_needed] == node;
        next_needed += is_needed;
        bool has_default = node_purpose(node) == PURPOSE_DEFAULT_INPUT;
        if (node->output_count == 0 || !(node_is_placeholder(node) || has_default)) continue;
        struct declaration input = declare_tensor((struct edge){node, 0});
        input.has_default = has_default;
        input.unneeded = !is_needed;
        TRY(VEC_PUSH(out, input));
    }
    return NULL;
}

static gdbg_status *add_inputs(const struct model *model, const struct run_request *request, struct page *page) {
    const struct signature *signature = model->capture ? NULL : model->signature;
    AUTO_FREE declaration_list inputs = {0};
    TRY(signature ? declare_bindings(signature->inputs, signature->input_count, &inputs)
                  : declare_placeholders(model, request, &inputs));
    add_title(inputs.count ? "Inputs" : "No inputs", page);
    add_declarations("inputs", "", &inputs, page);
    return NULL;
}

static gdbg_status *add_outputs(const struct model *model, const struct natural_outputs *natural, struct page *page) {
    const struct signature *signature = model->signature;
    AUTO_FREE declaration_list outputs = {0};
    if (signature) TRY(declare_bindings(signature->outputs, signature->output_count, &outputs));
    for (size_t i = outputs.count; i < natural->tensors.count; i++)
        TRY(VEC_PUSH(&outputs, declare_tensor(natural->tensors.items[i])));
    add_title(outputs.count ? "Outputs" : "No outputs", page);
    add_declarations("outputs", "", &outputs, page);
    if (!natural->training || model->capture) return NULL;
    json_text(page_json(page), "training", natural->training->name);
    SCOPED(text) flags = {0};
    write_training_flags(&natural->tensors, natural->training, &flags);
    page_say(page, STYLE_QUIET, "  To train: `%s`", text_string(&flags));
    return NULL;
}

static gdbg_status *add_signature(const struct signature *signature, const struct model *model, struct page *page) {
    AUTO_FREE declaration_list inputs = {0}, outputs = {0};
    TRY(declare_bindings(signature->inputs, signature->input_count, &inputs));
    TRY(declare_bindings(signature->outputs, signature->output_count, &outputs));
    bool in_use = signature == model->signature;
    json_open(page_json(page), NULL, '{');
    json_text(page_json(page), "key", signature->key);
    json_bool(page_json(page), "in_use", in_use);
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "  %s", signature->key);
    if (in_use) row_add(row, STYLE_QUIET, " (in use)");
    add_declarations("inputs", "  in  ", &inputs, page);
    add_declarations("outputs", "  out ", &outputs, page);
    json_close(page_json(page), '}');
    return NULL;
}

static gdbg_status *add_signatures(const struct model *model, struct page *page) {
    if (model->signatures.count) add_title("Signatures", page);
    json_open(page_json(page), "signatures", '[');
    for (size_t i = 0; i < model->signatures.count; i++) TRY(add_signature(&model->signatures.items[i], model, page));
    json_close(page_json(page), ']');
    return NULL;
}

// State

static gdbg_status *add_variables(const struct model *model, struct page *page) {
    AUTO_FREE declaration_list variables = {0};
    double elements = 0; // a file may declare more than an integer can count
    for (size_t i = 0; i < model->main.nodes.count; i++) {
        const struct node *node = model->main.nodes.items[i];
        if (!node_is_variable(node)) continue;
        const struct shape *shape = attr_shape(node, "shape");
        TRY(VEC_PUSH(&variables, (struct declaration){NULL, node, -1, attr_type(node, "dtype"), *shape}));
        double size = shape_is_known(shape);
        for (int axis = 0; axis < shape->rank; axis++) size *= (double)shape->dims[axis];
        elements += size;
    }
    if (variables.count) {
        struct row *row = add_title("Variables", page);
        row_add(row, STYLE_PLAIN, ": %zu, with %.0f element%s", variables.count, elements, PLURAL(elements));
        if (model->checkpoint) row_add(row, STYLE_PLAIN, ", restored from %s", model->checkpoint);
    }
    add_declarations("variables", "", &variables, page);
    return NULL;
}

static void add_initializers(const struct model *model, struct page *page) {
    size_t count = 0, elements = 0;
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        if (node->op->opset.dialect != DIALECT_ONNX_GRAPH || node_flow(node) != FLOW_CONSTANT) continue;
        count++;
        elements += node_attr(node, "value")->tensors[0].stored->count;
    }
    if (!count) return;
    json_uint(page_json(page), "initializers", count);
    json_uint(page_json(page), "initializer_elements", elements);
    row_add(add_title("Initializers", page), STYLE_PLAIN, ": %zu, with %zu element%s", count, elements,
            PLURAL(elements));
}

static size_t count_runner_threads(const struct model *model, const struct node *queue) {
    size_t count = 0;
    for (size_t i = 0; i < model->queue_runners.count; i++) {
        if (model->queue_runners.items[i].queue == queue) count += model->queue_runners.items[i].enqueue_count;
    }
    return count;
}

static void add_components(const struct node *queue, struct row *row, struct json *json) {
    const struct attr *dtypes = attr_list(queue, "component_types", ATTR_TYPE);
    const struct attr *shapes = attr_list(queue, "shapes", ATTR_SHAPE);
    json_open(json, "components", '[');
    for (int i = 0; i < dtypes->count; i++) {
        const char *dtype = dtype_name((enum dtype)dtypes->ints[i]);
        json_open(json, NULL, '{');
        json_text(json, "dtype", dtype);
        row_add(row, STYLE_PLAIN, "%s %s", i ? "," : " of", dtype);
        if (i < shapes->count && shapes->shapes[i].rank >= 0) {
            json_ints(json, "shape", shapes->shapes[i].dims, (size_t)shapes->shapes[i].rank);
            row_add(row, STYLE_PLAIN, " %s", SHAPE_TEXT(&shapes->shapes[i]));
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void add_queue(const struct model *model, const struct node *queue, struct page *page) {
    struct json *json = page_json(page);
    int64_t capacity = attr_int(queue, "capacity");
    size_t threads = count_runner_threads(model, queue);
    json_open(json, NULL, '{');
    json_text(json, "name", queue->name);
    json_text(json, "op", queue->op->name);
    if (capacity >= 0) json_int(json, "capacity", capacity);
    json_uint(json, "threads", threads);
    struct row *row = page_row(page);
    row_add(row, STYLE_NAME, "  %s", queue->name);
    row_add(row, STYLE_OP, "  %s", queue->op->name);
    add_components(queue, row, json);
    if (capacity >= 0) row_add(row, STYLE_QUIET, "; holds %" PRId64, capacity);
    row_add(row, STYLE_QUIET, "; %zu runner thread%s", threads, PLURAL(threads));
    json_close(json, '}');
}

static void add_queues(const struct model *model, struct page *page) {
    json_open(page_json(page), "queues", '[');
    for (size_t i = 0, listed = 0; i < model->main.nodes.count; i++) {
        if (!node_is_queue(model->main.nodes.items[i])) continue;
        if (listed++ == 0) add_title("Queues", page);
        add_queue(model, model->main.nodes.items[i], page);
    }
    json_close(page_json(page), ']');
}

// Ops

static void add_op_counts(const struct op_census *census, struct page *page) {
    enum { WIDTH = 100 };
    add_title("Ops", page);
    json_open(page_json(page), "ops", '{');
    struct row *row = NULL;
    for (size_t i = 0; i < census->ops.count; i++) {
        const struct op_count *count = &census->ops.items[i];
        const char *op = count->first->op->name;
        json_uint(page_json(page), op, count->nodes);
        if (!row || row_width(row) + strlen(op) > WIDTH - 10) row = page_row(page);
        row_add(row, STYLE_OP, "  %s", op);
        row_add(row, STYLE_PLAIN, " %zu", count->nodes);
    }
    json_close(page_json(page), '}');
}

static void add_obstacle(const struct op_count *obstacle, struct page *page) {
    const struct node *node = obstacle->first;
    struct json *json = page_json(page);
    json_open(json, NULL, '{');
    json_text(json, "op", node->op->name);
    const char *domain = node->op->opset.domain && *node->op->opset.domain ? node->op->opset.domain : NULL;
    json_text(json, "domain", domain);
    if (obstacle->dtype) json_text(json, "dtype", dtype_name(obstacle->dtype));
    json_uint(json, "count", obstacle->nodes);
    json_text(json, "node", node->name);
    json_text(json, "function", node->graph->name);
    json_text(json, "defect", node->defect);
    json_close(json, '}');
    struct row *row = page_row(page);
    row_add(row, STYLE_WARNING, "  %s", node->op->name);
    if (domain) row_add(row, STYLE_WARNING, " of %s", domain);
    if (obstacle->dtype) row_add(row, STYLE_WARNING, " on %s", dtype_name(obstacle->dtype));
    row_add(row, STYLE_PLAIN, " at ");
    row_add(row, STYLE_NAME, "%s", node->name);
    if (node->graph->name) row_add(row, STYLE_QUIET, " in %.*s", BYTES_ARGS(function_title(node->graph)));
    if (node->defect) row_add(row, STYLE_PLAIN, " (%s)", node->defect);
    if (obstacle->nodes > 1) row_add(row, STYLE_PLAIN, " and %zu more", obstacle->nodes - 1);
}

// Whether those ops matter is for the planner to say: it knows what is pruned, and what lies under a branch.
static gdbg_status *add_verdict(struct session *session, const struct run_request *request, struct page *page) {
    const node_list *nodes = &session_model(session)->main.nodes;
    AUTO_FREE edge_list inputs = {0};
    for (size_t i = 0; i < nodes->count; i++) {
        const struct node *node = nodes->items[i];
        if (node_is_placeholder(node) && !node->defect) TRY(VEC_PUSH(&inputs, (struct edge){node, 0}));
    }
    struct run_request fed = *request;
    fed.feeds = inputs.items;
    fed.feed_count = inputs.count;
    AUTO(plan) plan = NULL;
    AUTO(gdbg_status) problem = session_plan(session, &fed, &plan);
    if (problem && problem->code == GDBG_RESOURCE_EXHAUSTED) return STEAL(problem);
    const char *warning = problem ? NULL : plan_warning(plan);
    json_bool(page_json(page), "outputs_need_unsupported", problem != NULL);
    if (warning) json_bool(page_json(page), "outputs_may_need_unsupported", true);
    if (problem && problem->code == GDBG_UNIMPLEMENTED)
        page_say(page, STYLE_BAD, "For the outputs, %s", problem->message);
    else if (problem)
        page_say(page, STYLE_BAD, "The outputs cannot be computed: %s", problem->message);
    else if (warning)
        page_say(page, STYLE_WARNING, "The outputs may need some of them, since %s", warning);
    else
        page_say(page, STYLE_GOOD, "The outputs need none of them.");
    return NULL;
}

static gdbg_status *add_ops(struct session *session, const struct run_request *request, struct page *page) {
    SCOPED(op_census) census = {0};
    TRY(op_census_take(session, &census));
    add_op_counts(&census, page);
    add_title(census.unsupported.count ? "Ops that gdbg cannot run" : "gdbg can run all of these ops.", page);
    json_open(page_json(page), "unsupported", '[');
    for (size_t i = 0; i < census.unsupported.count; i++) add_obstacle(&census.unsupported.items[i], page);
    json_close(page_json(page), ']');
    return census.unsupported.count ? add_verdict(session, request, page) : NULL;
}

gdbg_status *model_view(struct session *session, struct page *page) {
    const struct model *model = session_model(session);
    SCOPED(natural_outputs) natural = {0};
    TRY(find_natural_outputs(session, &natural));
    struct run_request outputs = {.fetches = natural.tensors.items, .fetch_count = natural.tensors.count};
    struct run_request training = outputs;
    training.targets = &natural.training;
    training.target_count = natural.training != NULL;

    add_heading(model, page);
    capture_view(model, page);
    TRY(add_inputs(model, &training, page));
    TRY(add_outputs(model, &natural, page));
    TRY(add_signatures(model, page));
    TRY(add_variables(model, page));
    add_initializers(model, page);
    add_queues(model, page);
    return add_ops(session, &outputs, page);
}
