#include "src/views/op_census.h"

#include "runtime/kernels/registry.h"
#include "runtime/ops/traits.h"

static int compare_by_op(const void *a, const void *b) {
    const struct node *x = *(const struct node *const *)a, *y = *(const struct node *const *)b;
    int order = strcmp(x->op->name, y->op->name);
    return order ? order : x->id - y->id;
}

static int compare_by_count(const void *a, const void *b) {
    const struct op_count *x = a, *y = b;
    return x->nodes == y->nodes ? compare_by_op(&x->first, &y->first) : x->nodes < y->nodes ? 1 : -1;
}

// Nodes must come in order of their ops.
static gdbg_status *tally(op_count_list *counts, const struct node *node, enum dtype dtype) {
    struct op_count *last = counts->count ? &counts->items[counts->count - 1] : NULL;
    if (!last || !op_equal(node->op, last->first->op)) return VEC_PUSH(counts, (struct op_count){node, 1, dtype});
    last->nodes++;
    return NULL;
}

static void put_commonest_first(op_count_list *counts) {
    if (counts->count) qsort(counts->items, counts->count, sizeof *counts->items, compare_by_count);
}

gdbg_status *op_census_take(const struct session *session, struct op_census *out) {
    const struct model *model = session_model(session);
    AUTO_FREE const struct node **nodes = NULL;
    TRY(NEW(nodes, model->nodes.count));
    memory_copy(nodes, model->nodes.items, model->nodes.count * sizeof *nodes);
    qsort(nodes, model->nodes.count, sizeof *nodes, compare_by_op);
    for (size_t i = 0; i < model->nodes.count; i++) {
        if (nodes[i]->op->opset.dialect != DIALECT_ONNX_GRAPH) TRY(tally(&out->ops, nodes[i], DT_INVALID));
        if (!session_can_run(session, nodes[i]))
            TRY(tally(&out->unsupported, nodes[i], kernel_choose(session_registry(session), nodes[i]).dtype));
        else if (nodes[i]->defect)
            TRY(tally(&out->unsupported, nodes[i], DT_INVALID));
    }
    put_commonest_first(&out->ops);
    put_commonest_first(&out->unsupported);
    return NULL;
}

void op_census_free(struct op_census *census) {
    free(STEAL(census->ops.items));
    free(STEAL(census->unsupported.items));
}

size_t census_node_count(const struct model *model) {
    size_t count = 0;
    for (size_t id = 0; id < model->nodes.count; id++)
        count += model->nodes.items[id]->op->opset.dialect != DIALECT_ONNX_GRAPH;
    return count;
}
