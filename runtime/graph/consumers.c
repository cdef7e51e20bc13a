#include "runtime/graph/consumers.h"

static struct neighbour input_at(const struct node *node, int index) {
    if (index < node->input_count) return (struct neighbour){node->inputs[index].node, node->inputs[index].slot};
    return (struct neighbour){node->controls[index - node->input_count], .is_control = true};
}

gdbg_status *node_list_inputs(const struct node *node, neighbour_list *out) {
    for (int i = 0; i < node->input_count + node->control_count; i++) TRY(VEC_PUSH(out, input_at(node, i)));
    return NULL;
}

gdbg_status *consumers_init(struct consumers *consumers, const struct model *model) {
    size_t count = model->nodes.count;
    size_t *next = NULL; // first each node's count, one place on; then where its stretch starts; at last where it ends
    TRY(NEW(next, count + 1));
    consumers->ends = next;
    for (size_t id = 0; id < count; id++) {
        const struct node *node = model->nodes.items[id];
        for (int i = 0; i < node->input_count + node->control_count; i++) next[input_at(node, i).node->id + 1]++;
    }
    for (size_t id = 0; id < count; id++) next[id + 1] += next[id];
    TRY(NEW(consumers->all, next[count]));
    for (size_t id = 0; id < count; id++) {
        const struct node *node = model->nodes.items[id];
        for (int i = 0; i < node->input_count + node->control_count; i++) {
            struct neighbour input = input_at(node, i);
            consumers->all[next[input.node->id]++] = (struct neighbour){node, input.slot, input.is_control};
        }
    }
    return NULL;
}

const struct neighbour *consumers_of(const struct consumers *consumers, const struct node *node, size_t *count) {
    size_t begin = node->id ? consumers->ends[node->id - 1] : 0;
    *count = consumers->ends[node->id] - begin;
    return consumers->all + begin;
}

void consumers_free(struct consumers *consumers) {
    free(consumers->ends);
    free(consumers->all);
    *consumers = (struct consumers){0};
}
