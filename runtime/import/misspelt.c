#include "runtime/import/misspelt.h"

#include "base/suggest.h"

#include <strings.h>

static bool is_written(const struct node *node, const char *name) {
    for (int i = 0; i < node->attr_count; i++) {
        if (strcmp(node->attrs[i].name, name) == 0) return true;
    }
    return false;
}

// TensorFlow writes all of an op's attributes, so where it adds `grad_b` beside `grad_a`, that one is there too.
static gdbg_status *check_attr(const struct node *node, const char *name) {
    if (name[0] == '_' || op_find_attr(node->op, name)) return NULL;
    struct suggestions near = {.wanted = bytes_of(name)};
    for (int i = 0; i < node->op->attr_count; i++) {
        const char *own = node->op->attrs[i].fallback.name;
        if (!is_written(node, own) || strcasecmp(own, name) == 0) suggestions_offer(&near, own);
    }
    if (!near.count) return NULL;
    gdbg_status *status = INVALID("node '%s': %s has no attribute '%s'", node->name, node->op->name, name);
    status_detail(status, STATUS_NODE, node->name);
    status_detail(status, STATUS_FUNCTION, node->graph->name);
    return suggestions_attach(&near, status);
}

gdbg_status *refuse_misspelt_attrs(const struct model *model) {
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        for (int i = 0; i < node->attr_count; i++) TRY(check_attr(node, node->attrs[i].name));
    }
    return NULL;
}
