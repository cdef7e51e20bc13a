#include "runtime/rewrite/copy.h"

#include "runtime/graph/builder.h"
#include "runtime/tensor/object.h"

// `TRY(OWN(copy, items, n))` points `items` at a copy of its n elements.
#define OWN(copy, items, count) \
    ((count) ? ALLOCATED((items) = arena_copy(&(copy)->arena, items, (size_t)(count), sizeof *(items))) : NULL)

static void move_nodes(const struct model *copy, const struct node **nodes, size_t count) {
    for (size_t i = 0; i < count; i++) nodes[i] = nodes[i] ? copy->nodes.items[nodes[i]->id] : NULL;
}

static void move_edges(const struct model *copy, struct edge *edges, size_t count) {
    for (size_t i = 0; i < count; i++) move_nodes(copy, &edges[i].node, 1);
}

// Fills an empty list.
#define COPY_LIST(to, from)                                                           \
    do {                                                                              \
        TRY(VEC_RESERVE(to, (from)->count));                                          \
        memory_copy((to)->items, (from)->items, (from)->count * sizeof *(to)->items); \
        (to)->count = (from)->count;                                                  \
    } while (0)

// Graphs

static struct graph *graph_of_copy(struct model *copy, const struct graph *graph) {
    return graph->name ? (struct graph *)model_function(copy, bytes_of(graph->name)) : &copy->main;
}

static gdbg_status *copy_node(struct model *copy, const struct node *source) {
    struct graph *graph = graph_of_copy(copy, source->graph);
    struct node *node = NULL;
    TRY(model_new_node(copy, graph, source->name, &node));
    *node = *source;
    node->graph = graph;
    const struct graph *callee = model_function(source->graph->model, bytes_of(source->op->name));
    if (callee && source->op == &callee->signature) node->op = &graph_of_copy(copy, callee)->signature;
    TRY(OWN(copy, node->inputs, node->input_count));
    TRY(OWN(copy, node->input_ports, node->input_count));
    TRY(OWN(copy, node->outputs, node->output_count));
    TRY(OWN(copy, node->controls, node->control_count));
    return node->output_names ? model_name_outputs(copy, graph, node, node->output_names) : NULL;
}

static gdbg_status *copy_interface(struct model *copy, const struct graph *source) {
    struct graph *function = graph_of_copy(copy, source);
    function->signature = source->signature;
    COPY_LIST(&function->args, &source->args);
    COPY_LIST(&function->results, &source->results);
    COPY_LIST(&function->control_results, &source->control_results);
    move_nodes(copy, function->args.items, function->args.count);
    move_edges(copy, function->results.items, function->results.count);
    move_nodes(copy, function->control_results.items, function->control_results.count);
    return NULL;
}

static gdbg_status *copy_graphs(struct model *copy, const struct model *model) {
    for (size_t i = 0; i < model->functions.count; i++)
        TRY(model_add_function(copy, model->functions.items[i]->name, &(struct graph *){NULL}));
    for (size_t id = 0; id < model->nodes.count; id++) TRY(copy_node(copy, model->nodes.items[id]));
    for (size_t id = 0; id < copy->nodes.count; id++) {
        struct node *node = copy->nodes.items[id];
        move_edges(copy, node->inputs, (size_t)node->input_count);
        move_nodes(copy, node->controls, (size_t)node->control_count);
    }
    for (size_t i = 0; i < model->functions.count; i++) TRY(copy_interface(copy, model->functions.items[i]));
    return NULL;
}

// What the file says of inputs and outputs

static void move_declarations(const struct model *copy, struct declared_value *values, size_t count) {
    for (size_t i = 0; i < count; i++) move_edges(copy, &values[i].tensor, 1);
}

static gdbg_status *copy_declarations(struct model *copy, const struct model *model) {
    COPY_LIST(&copy->opsets, &model->opsets);
    COPY_LIST(&copy->inputs, &model->inputs);
    COPY_LIST(&copy->outputs, &model->outputs);
    COPY_LIST(&copy->inner_values, &model->inner_values);
    move_declarations(copy, copy->inputs.items, copy->inputs.count);
    move_declarations(copy, copy->outputs.items, copy->outputs.count);
    move_declarations(copy, copy->inner_values.items, copy->inner_values.count);
    text_append(&copy->outline, model->outline.data, model->outline.size);
    return text_status(&copy->outline);
}

static gdbg_status *copy_signatures(struct model *copy, const struct model *model) {
    COPY_LIST(&copy->signatures, &model->signatures);
    for (size_t i = 0; i < copy->signatures.count; i++) {
        struct signature *signature = &copy->signatures.items[i];
        TRY(OWN(copy, signature->inputs, signature->input_count));
        TRY(OWN(copy, signature->outputs, signature->output_count));
        for (size_t k = 0; k < signature->input_count; k++) move_edges(copy, &signature->inputs[k].tensor, 1);
        for (size_t k = 0; k < signature->output_count; k++) move_edges(copy, &signature->outputs[k].tensor, 1);
        if (model->signature == &model->signatures.items[i]) copy->signature = signature;
    }
    return NULL;
}

// How a session starts

static gdbg_status *copy_startup(struct model *copy, const struct model *model) {
    COPY_LIST(&copy->stored_variables, &model->stored_variables);
    COPY_LIST(&copy->restored_variables, &model->restored_variables);
    COPY_LIST(&copy->checkpoint_extras, &model->checkpoint_extras);
    COPY_LIST(&copy->startup_runs, &model->startup_runs);
    for (size_t i = 0; i < copy->stored_variables.count; i++)
        move_nodes(copy, &copy->stored_variables.items[i].node, 1);
    move_nodes(copy, copy->restored_variables.items, copy->restored_variables.count);
    move_nodes(copy, &copy->restore_op, 1);
    for (size_t i = 0; i < copy->startup_runs.count; i++) {
        struct startup_run *run = &copy->startup_runs.items[i];
        TRY(OWN(copy, run->targets, run->target_count));
        TRY(OWN(copy, run->feeds, run->feed_count));
        move_nodes(copy, run->targets, run->target_count);
        move_edges(copy, run->feeds, run->feed_count);
    }
    return NULL;
}

static gdbg_status *copy_runners(struct model *copy, const struct model *model) {
    COPY_LIST(&copy->queue_runners, &model->queue_runners);
    for (size_t i = 0; i < copy->queue_runners.count; i++) {
        struct queue_runner_def *runner = &copy->queue_runners.items[i];
        TRY(OWN(copy, runner->enqueues, runner->enqueue_count));
        move_nodes(copy, runner->enqueues, runner->enqueue_count);
        move_nodes(copy, &runner->queue, 1);
        move_nodes(copy, &runner->close, 1);
        move_nodes(copy, &runner->cancel, 1);
    }
    return NULL;
}

static gdbg_status *copy_files(struct model *copy, const struct model *model) {
    COPY_LIST(&copy->source_files, &model->source_files);
    COPY_LIST(&copy->weights_files, &model->weights_files);
    for (size_t i = 0; i < copy->weights_files.count; i++) object_retain(copy->weights_files.items[i]);
    return input_files_add_all(&copy->files, &model->files);
}

gdbg_status *model_copy(const struct model *model, struct model **out) {
    AUTO(model) copy = NULL;
    TRY(model_new(&copy));
    copy->path = model->path;
    copy->format = model->format;
    copy->producer = model->producer;
    copy->producer_name = model->producer_name;
    copy->dialect = model->dialect;
    copy->checkpoint = model->checkpoint;
    copy->found_own_checkpoint = model->found_own_checkpoint;
    copy->restore_op = model->restore_op;
    copy->capture = model->capture;
    TRY(copy_graphs(copy, model));
    TRY(copy_declarations(copy, model));
    TRY(copy_signatures(copy, model));
    TRY(copy_startup(copy, model));
    TRY(copy_runners(copy, model));
    TRY(copy_files(copy, model));
    *out = STEAL(copy);
    return NULL;
}
