#include "src/job/find.h"

#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/titles.h"
#include "runtime/state/variable.h"

// What follows "prefix/", or nothing if the name does not start so.
static struct bytes after(struct bytes prefix, struct bytes name) {
    bool is_qualified = prefix.size < name.size && name.data[prefix.size] == '/' && bytes_start_with(name, prefix);
    return is_qualified ? (struct bytes){name.data + prefix.size + 1, name.size - prefix.size - 1} : (struct bytes){0};
}

// A function may be named in full, without TensorFlow's prefix, or without its number too.
static struct bytes after_function(const struct graph *function, struct bytes name) {
    if (!function->name) return (struct bytes){0};
    struct bytes rest = after(bytes_of(function->name), name);
    if (rest.size || function->model->dialect != DIALECT_TENSORFLOW) return rest;
    struct bytes stem = function_stem(function->name);
    rest = after(bytes_of(stem.data), name);
    return rest.size ? rest : after(stem, name);
}

static struct edge find_by_own_name(const struct graph *graph, struct bytes name, bool wants_node) {
    const struct node *node = wants_node ? graph_node(graph, name) : NULL;
    return node ? (struct edge){node, -1} : graph_find(graph, name);
}

struct edge find_in_graph(const struct graph *graph, const char *name, bool wants_node) {
    struct edge found = find_by_own_name(graph, bytes_of(name), wants_node);
    struct bytes rest = after_function(graph, bytes_of(name));
    return found.node || !rest.size ? found : find_by_own_name(graph, rest, wants_node);
}

bool tensor_answers_to(struct edge tensor, const char *name) {
    struct edge found = find_in_graph(tensor.node->graph, name, false);
    return found.node == tensor.node && MAX(found.slot, 0) == tensor.slot;
}

bool model_has_name(const struct model *model, const char *name) {
    bool found = find_in_graph(&model->main, name, false).node;
    for (size_t i = 0; i < model->functions.count && !found; i++)
        found = find_in_graph(model->functions.items[i], name, false).node;
    return found;
}

static gdbg_status *add_found(struct edge found, node_list *out, int *slot) {
    if (found.node && slot && !out->count) *slot = found.slot;
    return found.node ? VEC_PUSH(out, found.node) : NULL;
}

gdbg_status *find_nodes(const struct model *model, const char *name, node_list *out, int *slot) {
    struct edge found = find_in_graph(&model->main, name, !slot);
    const struct binding *binding = model_find_binding(model, name);
    if (found.node || binding) return add_found(found.node ? found : binding->tensor, out, slot);
    for (size_t i = 0; i < model->functions.count; i++)
        TRY(add_found(find_in_graph(model->functions.items[i], name, !slot), out, slot));
    if (out->count) return NULL;
    struct suggestions near = {.wanted = model_name_stem(model, name)};
    for (size_t id = 0; id < model->nodes.count; id++) node_offer_names(model->nodes.items[id], &near);
    return unknown_name(model, &near);
}

gdbg_status *node_find_matching_name(const struct node *node, const struct regex *regex, const char **out) {
    *out = NULL;
    for (int slot = -1; !*out && slot < (node->output_names ? node->output_count : 0); slot++) {
        const char *name = slot < 0 ? node->name : node->output_names[slot];
        bool matched = false;
        TRY(regex_test(regex, bytes_of(name), &matched));
        if (matched) *out = name;
    }
    return NULL;
}

const struct node *find_variable(const struct model *model, const char *name) {
    struct edge found = graph_find(&model->main, bytes_of(name));
    return found.node && found.slot <= 0 && node_is_variable(found.node) && !found.node->defect ? found.node : NULL;
}

const struct node *find_constant(const struct model *model, const char *name) {
    struct edge found = graph_find(&model->main, bytes_of(name));
    bool is_constant = found.node && found.slot <= 0 && !found.node->defect && node_flow(found.node) == FLOW_CONSTANT;
    return is_constant && node_attr(found.node, "value") ? found.node : NULL;
}

gdbg_status *variable_value(struct session *session, const struct node *variable, gdbg_tensor **out) {
    struct store *store = session_env(session)->store;
    resource_id id = 0;
    TRY(variable_slot(store, variable, &id));
    *out = variable_peek_in_place(store, id);
    return *out ? tensor_fetch(*out) : NULL;
}

void tensor_write_name(struct edge tensor, struct text *out) {
    if (tensor.node->graph->name) text_printf(out, "%s/", tensor.node->graph->name);
    text_add_edge_name(out, tensor);
}

void node_write_name(const struct node *node, struct text *out) { tensor_write_name((struct edge){node, -1}, out); }
