// The graph falls into regions whose nodes run equally often: the head of a loop, and all that one side of a predicate
// lets through. The predicates' values say in which passes a region ran, and a tensor's executions are those in order.
#include "dumps/read/tfdbg/loops.h"

#include "dumps/read/common/reading.h"
#include "runtime/graph/consumers.h"
#include "runtime/graph/node_traits.h"

struct loop_region {
    struct loop_region *parent; // NULL is the top of the graph
    struct loop_region *loop;   // the head of the innermost loop, or NULL
    int depth;
    struct edge predicate;               // a head's is its LoopCond
    bool side;                           // the value of the predicate that lets a branch run
    const struct node *enter;            // a head's first that is not constant
    const struct dump_frame *unnumbered; // a head's, for executions whose pass is not known
    VEC(const struct dump_frame *) frames;
};

struct pass_numbering {
    struct dump *dump;
    struct arena arena;
    struct ordered_executions executions;
    struct loop_region **regions; // by node id: where its outputs are, except for a Switch's
    struct loop_region **sides;   // by the id of a Switch: two for each
    struct strmap heads;          // by the frame's name
    VEC(struct loop_region *) all, parents_first;
};

static void pass_numbering_free(struct pass_numbering *self) {
    for (size_t i = 0; i < self->all.count; i++) free(self->all.items[i]->frames.items);
    free(self->all.items);
    free(self->parents_first.items);
    strmap_free(&self->heads);
    ordered_executions_free(&self->executions);
    arena_free(&self->arena);
}

static bool enters_once(const struct node *node) {
    return node_flow(node) == FLOW_ENTER && !attr_bool(node, "is_constant");
}

// Regions

static int depth_of(const struct loop_region *region) { return region ? region->depth : 0; }

static struct loop_region *region_of(const struct pass_numbering *self, struct edge tensor) {
    struct loop_region *side = tensor.slot < 2 ? self->sides[2 * tensor.node->id + tensor.slot] : NULL;
    return side ? side : self->regions[tensor.node->id];
}

static struct loop_region *deepest_input(const struct pass_numbering *self, const struct node *node) {
    struct loop_region *deepest = NULL;
    for (int i = 0; i < node->input_count + node->control_count; i++) {
        bool is_data = i < node->input_count;
        if (is_data && node_flow(node->inputs[i].node) == FLOW_NEXT_ITERATION) continue;
        struct loop_region *region =
            is_data ? region_of(self, node->inputs[i]) : self->regions[node->controls[i - node->input_count]->id];
        if (depth_of(region) > depth_of(deepest)) deepest = region;
    }
    return deepest;
}

static gdbg_status *add_region(struct pass_numbering *self, struct loop_region *parent, struct loop_region **out) {
    struct loop_region *region = NULL;
    TRY(ARENA_NEW(&self->arena, region, 1));
    *region = (struct loop_region){parent, parent ? parent->loop : NULL, depth_of(parent) + 1};
    *out = region;
    return VEC_PUSH(&self->all, region);
}

static gdbg_status *place_enter(struct pass_numbering *self, const struct node *node, struct loop_region *outside) {
    struct bytes name = attr_string(node, "frame_name");
    struct loop_region *head = strmap_get(&self->heads, name);
    if (!head) {
        TRY(add_region(self, outside, &head));
        TRY(strmap_put(&self->heads, name, head));
        head->loop = head;
    }
    self->regions[node->id] = head;
    if (head->enter || !enters_once(node)) return NULL;
    // A constant may come from further out than the loop's variables, which tell how often it starts.
    head->enter = node;
    head->parent = outside;
    head->depth = depth_of(outside) + 1;
    return VEC_PUSH(&self->parents_first, head);
}

static gdbg_status *place_switch(struct pass_numbering *self, const struct node *node) {
    for (int slot = 0; slot < 2; slot++) {
        struct loop_region **side = &self->sides[2 * node->id + slot];
        TRY(add_region(self, self->regions[node->id], side));
        (*side)->predicate = node->inputs[1];
        (*side)->side = slot;
        TRY(VEC_PUSH(&self->parents_first, *side));
    }
    return NULL;
}

static bool closes_loop(const struct node *merge) {
    for (int i = 0; i < merge->input_count; i++) {
        if (node_flow(merge->inputs[i].node) == FLOW_NEXT_ITERATION) return true;
    }
    return false;
}

static gdbg_status *place_node(struct pass_numbering *self, const struct node *node) {
    struct loop_region *region = deepest_input(self, node);
    if (node_flow(node) == FLOW_ENTER) return place_enter(self, node, region);
    if (region && node_flow(node) == FLOW_EXIT && region->loop) region = region->loop->parent;
    if (region && node_flow(node) == FLOW_MERGE && region != region->loop && !closes_loop(node))
        region = region->parent;
    if (region && node_flow(node) == FLOW_LOOP_CONDITION && region->loop)
        region->loop->predicate = (struct edge){node, 0};
    self->regions[node->id] = region;
    return region && region->loop && node_flow(node) == FLOW_SWITCH && node->input_count == 2 ? place_switch(self, node)
                                                                                              : NULL;
}

// Each node after its inputs, leaving out the edges that close loops.
static gdbg_status *place_nodes(struct pass_numbering *self) {
    const struct model *model = self->dump->model;
    SCOPED(consumers) consumers = {0};
    AUTO_FREE node_list ready = {0};
    int *awaited = NULL;
    TRY(consumers_init(&consumers, model));
    TRY(ARENA_NEW(&self->arena, awaited, model->nodes.count));
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        awaited[id] = node->control_count;
        for (int i = 0; i < node->input_count; i++)
            awaited[id] += node_flow(node->inputs[i].node) != FLOW_NEXT_ITERATION;
        if (!awaited[id]) TRY(VEC_PUSH(&ready, node));
    }
    while (ready.count) {
        const struct node *node = ready.items[--ready.count];
        TRY(place_node(self, node));
        size_t count = 0;
        const struct neighbour *next = consumers_of(&consumers, node, &count);
        for (size_t i = 0; i < count; i++) {
            if (node_flow(node) == FLOW_NEXT_ITERATION && !next[i].is_control) continue;
            if (--awaited[next[i].node->id] == 0) TRY(VEC_PUSH(&ready, next[i].node));
        }
    }
    return NULL;
}

// Frames

static const struct dump_frame *frame_at(const struct loop_region *region, size_t execution) {
    if (!region || !region->loop) return NULL;
    return execution < region->frames.count ? region->frames.items[execution] : region->loop->unnumbered;
}

// The executions of the region's predicate, or none unless all their values are known.
static struct execution_list tests_of(const struct pass_numbering *self, const struct loop_region *region) {
    struct edge predicate = region->predicate;
    if (!predicate.node || predicate.slot >= predicate.node->output_count) return (struct execution_list){0};
    struct execution_list tests = executions_of(&self->executions, predicate);
    for (size_t i = 0; i < tests.count; i++) {
        if (tests.items[i]->detail != DETAIL_ALL) return (struct execution_list){0};
    }
    return tests;
}

static gdbg_status *new_frame(struct pass_numbering *self, struct dump_frame frame, const struct dump_frame **out) {
    return ALLOCATED(*out = arena_copy(&self->dump->storage->arena, &frame, 1, sizeof frame));
}

// Without its predicate, a loop's passes can still be counted if it starts only once. There are at most `most`.
static gdbg_status *number_head(struct pass_numbering *self, struct loop_region *head, size_t most) {
    struct execution_list tests = tests_of(self, head);
    TRY(new_frame(self, (struct dump_frame){frame_at(head->parent, SIZE_MAX), head->enter, -1}, &head->unnumbered));
    bool is_nested = head->parent && head->parent->loop;
    size_t count = tests.count ? tests.count + 1 : is_nested ? 0 : most; // a run that failed may have begun one more
    size_t start = 0;
    int64_t iteration = 0;
    for (size_t i = 0; i < count; i++, iteration++) {
        const struct dump_frame *frame = NULL;
        TRY(new_frame(self, (struct dump_frame){frame_at(head->parent, start), head->enter, iteration}, &frame));
        TRY(VEC_PUSH(&head->frames, frame));
        if (i >= tests.count || !tests.items[i]->stats.zero) continue;
        start++;
        iteration = -1;
    }
    return NULL;
}

static gdbg_status *number_branch(struct pass_numbering *self, struct loop_region *branch) {
    struct execution_list tests = tests_of(self, branch);
    bool is_body = !tests.count && branch->side && edge_equal(branch->predicate, branch->loop->predicate);
    for (size_t i = 0; i < (is_body ? branch->parent->frames.count : tests.count); i++) {
        if (is_body || !tests.items[i]->stats.zero == branch->side)
            TRY(VEC_PUSH(&branch->frames, frame_at(branch->parent, i)));
    }
    return NULL;
}

// TensorFlow lets a pass go ahead before the Enter or NextIteration that it takes from has been dumped.
static void move_to_input(const struct pass_numbering *self, const struct node *node, struct execution_list late) {
    struct execution_list inputs = executions_of(&self->executions, node->inputs[0]);
    for (size_t i = 0; inputs.count == late.count && i < late.count; i++)
        late.items[i]->time = MIN(late.items[i]->time, inputs.items[i]->time);
}

static void give_frames(const struct pass_numbering *self, struct edge tensor) {
    const struct node *node = tensor.node;
    struct execution_list list = executions_of(&self->executions, tensor);
    const struct loop_region *region = region_of(self, tensor);
    if (region && enters_once(node)) region = region->parent;
    if (node_flow(node) == FLOW_EXIT && node->input_count)
        region = region_of(self, node->inputs[0]); // in the last pass
    for (size_t i = 0; i < list.count; i++) list.items[i]->frame = frame_at(region, i);
    if (node->input_count && (enters_once(node) || node_flow(node) == FLOW_NEXT_ITERATION))
        move_to_input(self, node, list);
}

gdbg_status *number_loop_passes(struct dump *dump) {
    const struct model *model = dump->model;
    if (!strmap_get(&model->ops_by_name, bytes_of("LoopCond"))) return NULL;
    SCOPED(pass_numbering) self = {dump};
    TRY(executions_init(&self.executions, dump));
    TRY(ARENA_NEW(&self.arena, self.regions, model->nodes.count));
    TRY(ARENA_NEW(&self.arena, self.sides, 2 * model->nodes.count));
    TRY(place_nodes(&self));
    size_t most = 0;
    for (size_t i = 0; i < self.executions.tensor_count; i++)
        most = MAX(most, executions_at(&self.executions, i).count);
    for (size_t i = 0; i < self.parents_first.count; i++) {
        struct loop_region *region = self.parents_first.items[i];
        TRY(region->enter ? number_head(&self, region, most) : number_branch(&self, region));
    }
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        for (int slot = 0; slot < node->output_count; slot++) give_frames(&self, (struct edge){node, slot});
    }
    return dump_sort_entries(dump);
}
