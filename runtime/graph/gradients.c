#include "runtime/graph/gradients.h"

#include <ctype.h>

// Past a serial number such as "_1", if there is one.
static const char *skip_serial(const char *at) {
    if (at[0] != '_' || !isdigit((unsigned char)at[1])) return at;
    for (at++; isdigit((unsigned char)*at);) at++;
    return at;
}

// What follows the last scope of that name, or NULL.
static const char *after_scope(const char *name, const char *scope) {
    const char *found = NULL;
    for (const char *at = name; (at = strstr(at, scope)); at++) {
        const char *end = skip_serial(at + strlen(scope));
        if ((at == name || at[-1] == '/') && *end == '/') found = end + 1;
    }
    return found;
}

#define ONNX_GRADIENTS "/gradients"

bool node_is_gradient(const struct node *node) {
    if (node->graph->model->dialect != DIALECT_TENSORFLOW)
        return bytes_start_with(bytes_of(node->name), bytes_of(ONNX_GRADIENTS "/"));
    return after_scope(node->name, "gradients") || after_scope(node->name, "gradient_tape");
}

const char *gradient_inner_name(const char *name) {
    const char *inner = after_scope(name, "gradients");
    if (inner) name = inner;
    inner = after_scope(name, "gradient_tape");
    return inner ? inner : name;
}

// The gradient of a function is in another function.
static const struct node *find_anywhere(const struct graph *first, struct bytes name) {
    const struct model *model = first->model;
    const struct node *found = graph_node(first, name);
    if (!found) found = graph_node(&model->main, name);
    if (found) return found;
    for (size_t i = 0; i < model->functions.count; i++) {
        const struct node *other = graph_node(model->functions.items[i], name);
        if (other && found && other->op != found->op) return NULL;
        if (!found) found = other;
    }
    return found;
}

const struct node *gradient_named_forward(const struct node *node) {
    if (node->graph->model->dialect != DIALECT_TENSORFLOW) {
        if (!node_is_gradient(node)) return NULL;
        const char *start = node->name + strlen(ONNX_GRADIENTS), *end = strrchr(start, '/');
        size_t size = (size_t)(end - start), suffix = strlen("_grad");
        bool is_named = size > suffix && memcmp(end - suffix, "_grad", suffix) == 0;
        return is_named ? graph_node(node->graph, (struct bytes){start, size - suffix}) : NULL;
    }
    const char *start = after_scope(node->name, "gradients");
    for (const char *at = start; at && (at = strstr(at, "_grad")); at++) {
        if (*skip_serial(at + strlen("_grad")) == '/')
            return find_anywhere(node->graph, (struct bytes){start, (size_t)(at - start)});
    }
    return NULL;
}

struct bytes gradient_scope(const struct node *node) {
    const char *start = after_scope(node->name, "gradient_tape"), *end = start ? strrchr(start, '/') : NULL;
    return end ? (struct bytes){start, (size_t)(end - start)} : bytes_of("");
}
