// Names for nodes. The file's are optional, may repeat, and have nothing to do with the names of values; ours are
// unique in their graph.
#include "runtime/import/onnx/importer.h"

struct naming {
    struct onnx_importer *importer;
    struct onnx_node *nodes;
    struct strmap owners; // a name in the file to the first node that has it
    bool *renamed;
};

static void naming_free(struct naming *naming) { strmap_free(&naming->owners); }

// The new name may in turn be another node's, which then shares it.
static gdbg_status *rename_node(struct naming *naming, struct onnx_node *node) {
    while (node && !naming->renamed[node - naming->nodes]) {
        naming->renamed[node - naming->nodes] = true;
        size_t first = 0;
        while (first < node->outputs.count && !*node->outputs.items[first]) first++;
        node->name = first < node->outputs.count
                         ? node->outputs.items[first]
                         : arena_printf(&naming->importer->model->arena, "%s#%td", node->op, node - naming->nodes + 1);
        TRY(ALLOCATED(node->name));
        node = strmap_get(&naming->owners, bytes_of(node->name));
    }
    return NULL;
}

gdbg_status *onnx_name_nodes(struct onnx_importer *importer, const struct graph *graph, onnx_node_list *nodes) {
    SCOPED(naming) naming = {importer, nodes->items};
    TRY(ARENA_NEW(&importer->arena, naming.renamed, nodes->count));
    for (size_t i = nodes->count; i-- > 0;)
        TRY(strmap_put(&naming.owners, bytes_of(nodes->items[i].name), &nodes->items[i]));
    for (size_t i = 0; i < nodes->count; i++) {
        struct onnx_node *node = &nodes->items[i];
        struct onnx_node *owner = strmap_get(&naming.owners, bytes_of(node->name));
        if (naming.renamed[i] || (owner == node && *node->name && !graph_node(graph, bytes_of(node->name)))) continue;
        TRY(rename_node(&naming, node));
        TRY(rename_node(&naming, owner));
    }
    return NULL;
}
