#include "runtime/graph/names.h"

#include <stdio.h>

struct edge_name edge_name(struct edge edge) {
    if (edge.slot < 0) return (struct edge_name){edge.node->name};
    if (edge.node->output_names) return (struct edge_name){edge.node->output_names[edge.slot]};
    struct edge_name name = {edge.node->name};
    snprintf(name.suffix, sizeof name.suffix, ":%d", edge.slot);
    return name;
}

void text_add_edge_name(struct text *text, struct edge edge) {
    struct edge_name name = edge_name(edge);
    text_add(text, name.stem);
    text_add(text, name.suffix);
}

size_t edge_name_size(struct edge edge) {
    struct edge_name name = edge_name(edge);
    return strlen(name.stem) + strlen(name.suffix);
}

static const char *stem_of(struct edge edge) {
    return edge.node->output_names && edge.slot >= 0 ? edge.node->output_names[edge.slot] : edge.node->name;
}

int edge_name_compare(struct edge a, struct edge b, int (*compare)(const char *, const char *)) {
    int order = compare(stem_of(a), stem_of(b));
    return order ? order : a.slot - b.slot;
}

const struct binding *model_find_binding(const struct model *model, const char *key) {
    const struct signature *signature = model->signature;
    for (size_t i = 0; signature && i < signature->input_count + signature->output_count; i++) {
        const struct binding *binding =
            i < signature->input_count ? &signature->inputs[i] : &signature->outputs[i - signature->input_count];
        if (strcmp(binding->key, key) == 0) return binding;
    }
    return NULL;
}

gdbg_status *unknown_node(const struct suggestions *near) {
    AUTO_FREE char *name = memory_string(near->wanted);
    gdbg_status *status = status_new(GDBG_NOT_FOUND, "the graph has no node named '%.*s'", BYTES_ARGS(near->wanted));
    return suggestions_attach(near, status_detail(status, STATUS_NODE, name));
}

gdbg_status *unknown_name(const struct model *model, const struct suggestions *near) {
    if (!model_names_values(model)) return unknown_node(near);
    AUTO_FREE char *name = memory_string(near->wanted);
    gdbg_status *status =
        status_new(GDBG_NOT_FOUND, "the graph has no value or node named '%.*s'", BYTES_ARGS(near->wanted));
    return suggestions_attach(near, status_detail(status, STATUS_NODE, name));
}

void node_offer_names(const struct node *node, struct suggestions *near) {
    bool has_own_name = true;
    for (int slot = 0; node->output_names && slot < node->output_count; slot++) {
        suggestions_offer(near, node->output_names[slot]);
        has_own_name &= strcmp(node->output_names[slot], node->name) != 0;
    }
    if (has_own_name) suggestions_offer(near, node->name);
}

struct bytes model_name_stem(const struct model *model, const char *name) {
    return model_names_values(model) ? bytes_of(name) : tensor_name_split(bytes_of(name), &(int){0});
}

static gdbg_status *no_such_node(const struct model *model, struct bytes name) {
    struct suggestions near = {.wanted = name};
    const struct signature *signature = model->signature;
    for (size_t i = 0; signature && i < signature->input_count; i++) suggestions_offer(&near, signature->inputs[i].key);
    for (size_t i = 0; signature && i < signature->output_count; i++)
        suggestions_offer(&near, signature->outputs[i].key);
    for (size_t i = 0; i < model->main.nodes.count; i++) node_offer_names(model->main.nodes.items[i], &near);
    return unknown_name(model, &near);
}

// A signature's key wins over a node of the same name: TensorFlow 2 often has both.
static gdbg_status *find(const struct model *model, const char *name, struct edge *out) {
    const struct binding *binding = model_find_binding(model, name);
    if (binding) {
        *out = binding->tensor;
        return NULL;
    }
    *out = graph_find(&model->main, bytes_of(name));
    out->slot = MAX(out->slot, 0);
    return out->node ? NULL : no_such_node(model, model_name_stem(model, name));
}

gdbg_status *model_find_tensor(const struct model *model, const char *name, struct edge *out) {
    struct edge edge = {0};
    TRY(find(model, name, &edge));
    const struct node *node = edge.node;
    if (edge.slot >= node->output_count) {
        struct edge last = {node, node->output_count - 1};
        gdbg_status *status = node->output_count
                                  ? INVALID("there is no tensor '%s': the last output of that %s is %s%s", name,
                                            node->op->name, EDGE_ARGS(last))
                                  : INVALID("'%s' (%s) has no outputs; it can be a target", node->name, node->op->name);
        if (node->defect) status = status_append(status, ". Its definition is at fault: %s", node->defect);
        return status_detail(status, STATUS_NODE, node->name);
    }
    *out = edge;
    return NULL;
}

gdbg_status *model_find_node(const struct model *model, const char *name, const struct node **out) {
    struct edge edge = {graph_node(&model->main, bytes_of(name)), 0};
    if (!edge.node) TRY(find(model, name, &edge));
    *out = edge.node;
    return NULL;
}

bool model_has_modules(const struct model *model) {
    for (size_t id = 0; id < model->nodes.count; id++) {
        if (model->nodes.items[id]->scope) return true;
    }
    return false;
}

size_t module_part_length(const char *path) {
    size_t length = strcspn(path, "."), digits = path[length] ? strspn(path + length + 1, "0123456789") : 0;
    return digits && strchr(".", path[length + 1 + digits]) ? length + 1 + digits : length;
}
