// A value can be carried from one part to the next unless it is a handle, a reference, or inside a v1 branch or loop.
// An edge that carries such a thing is a tie: its two ends run in the same part if the feeds allow. If they do not,
// its source runs again with its consumer, which is refused if that would show.
#include "runtime/exec/partial.h"

#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"

struct tensor_facts {
    gdbg_tensor *value; // carried from an earlier part
    bool to_feed, fed, to_fetch, fetched;
    uint8_t now; // NOW_* bits, for the part being prepared
};
enum { NOW_FED = 1, NOW_ASKED = 2, NOW_GIVEN = 4, NOW_FETCHED = 8 };

struct partial_facts {
    struct tensor_facts *outputs; // NULL if the node has no part in the whole run
    VEC(struct use {
        const struct node *consumer;
        int slot; // -1 for a control edge
        bool by_reference;
    }) uses;
    int depth; // of its outputs, in v1 branches and loops
    bool runs, done;
    // For the part being prepared.
    const struct node *lacks; // a node above it that has yet to be fed
    bool chosen, repeats;
};

struct partial {
    struct arena arena;
    struct partial_facts *facts; // by node id
    size_t fact_count;
    node_list nodes; // that run, each after those that it needs, loops aside
    edge_list feeds, fetches;
    node_list targets;

    // The part being prepared.
    node_list work, part_targets, part_done;
    edge_list part_feeds, part_fetches;
    VEC(gdbg_tensor *) part_values;
};

static struct partial_facts *facts_of(const struct partial *partial, const struct node *node) {
    return &partial->facts[node->id];
}

// NULL if it has no part in the whole run.
static struct tensor_facts *tensor_of(const struct partial *partial, struct edge tensor) {
    bool known = (size_t)tensor.node->id < partial->fact_count && facts_of(partial, tensor.node)->outputs;
    return known ? &facts_of(partial, tensor.node)->outputs[tensor.slot] : NULL;
}

static int source_count(const struct node *node) { return node->input_count + node->control_count; }

// A control input has the slot -1, unless it only waits for a placeholder's value.
static struct edge source_at(const struct node *node, int index) {
    if (index < node->input_count) return node->inputs[index];
    const struct node *control = node->controls[index - node->input_count];
    return (struct edge){control, node_is_placeholder(control) ? 0 : -1};
}

static bool is_to_feed(const struct partial *partial, struct edge source) {
    return source.slot >= 0 && tensor_of(partial, source) && tensor_of(partial, source)->to_feed;
}

// The whole run

static gdbg_status *include(struct partial *partial, const struct node *node) {
    struct partial_facts *facts = facts_of(partial, node);
    return facts->outputs ? NULL : ARENA_NEW(&partial->arena, facts->outputs, node->output_count + 1);
}

static int depth_of(const struct partial *partial, const struct node *node) {
    int depth = 0;
    bool heads_loop = false;
    for (int i = 0; i < source_count(node); i++) {
        struct edge source = source_at(node, i);
        if (node_flow(source.node) == FLOW_NEXT_ITERATION)
            heads_loop = true;
        else if (!is_to_feed(partial, source))
            depth = MAX(depth, facts_of(partial, source.node)->depth);
    }
    if (node_flow(node) == FLOW_SWITCH || node_flow(node) == FLOW_ENTER) return depth + 1;
    if (node_flow(node) == FLOW_MERGE && !heads_loop) return MAX(depth - 1, 0);
    return node_flow(node) == FLOW_EXIT ? MAX(depth - 2, 0) : depth; // out of the loop's Switch, and its Enter
}

struct partial_visit {
    const struct node *node;
    int next;
};

// Depth first. A loop's back edge is put off until `roots` is next looked at, so that the order has no other exception.
static gdbg_status *walk_from(struct partial *partial, const struct node *root, node_list *roots) {
    AUTO_VEC(struct partial_visit) path = {0};
    if (!facts_of(partial, root)->runs) TRY(VEC_PUSH(&path, (struct partial_visit){root}));
    while (path.count) {
        const struct node *node = path.items[path.count - 1].node;
        int index = path.items[path.count - 1].next++;
        facts_of(partial, node)->runs = true;
        TRY(include(partial, node));
        if (index == source_count(node)) {
            facts_of(partial, node)->depth = depth_of(partial, node);
            TRY(VEC_PUSH(&partial->nodes, node));
            path.count--;
            continue;
        }
        struct edge source = source_at(node, index);
        struct use use = {node, source.slot, index < node->input_count && node->input_ports[index].is_ref};
        TRY(VEC_PUSH(&facts_of(partial, source.node)->uses, use));
        if (is_to_feed(partial, source) || facts_of(partial, source.node)->runs) continue;
        TRY(node_flow(source.node) == FLOW_NEXT_ITERATION ? VEC_PUSH(roots, source.node)
                                                          : VEC_PUSH(&path, (struct partial_visit){source.node}));
    }
    return NULL;
}

gdbg_status *partial_new(const struct model *model, const struct run_request *whole, struct partial **out) {
    AUTO(partial) partial = NULL;
    TRY(NEW(partial, 1));
    TRY(ARENA_NEW(&partial->arena, partial->facts, model->nodes.count));
    partial->fact_count = model->nodes.count;
    for (size_t i = 0; i < whole->feed_count; i++) {
        TRY(include(partial, whole->feeds[i].node));
        tensor_of(partial, whole->feeds[i])->to_feed = true;
        TRY(VEC_PUSH(&partial->feeds, whole->feeds[i]));
    }
    AUTO_FREE node_list roots = {0};
    for (size_t i = 0; i < whole->fetch_count; i++) {
        TRY(include(partial, whole->fetches[i].node));
        tensor_of(partial, whole->fetches[i])->to_fetch = true;
        TRY(VEC_PUSH(&partial->fetches, whole->fetches[i]));
        if (!is_to_feed(partial, whole->fetches[i])) TRY(VEC_PUSH(&roots, whole->fetches[i].node));
    }
    for (size_t i = 0; i < whole->target_count; i++) {
        const struct node *target = whole->targets[i];
        if (node_is_placeholder(target)) continue;
        TRY(VEC_PUSH(&partial->targets, target));
        TRY(VEC_PUSH(&roots, target));
    }
    for (size_t i = 0; i < roots.count; i++) TRY(walk_from(partial, roots.items[i], &roots));
    *out = STEAL(partial);
    return NULL;
}

void partial_free(struct partial *partial) {
    if (!partial) return;
    for (size_t i = 0; i < partial->feeds.count; i++)
        tensor_replace(&tensor_of(partial, partial->feeds.items[i])->value, NULL);
    for (size_t i = 0; i < partial->nodes.count; i++) {
        const struct node *node = partial->nodes.items[i];
        for (int slot = 0; slot < node->output_count; slot++)
            tensor_release(facts_of(partial, node)->outputs[slot].value);
    }
    for (size_t id = 0; id < partial->fact_count; id++) free(partial->facts[id].uses.items);
    void *lists[] = {partial->nodes.items,      partial->feeds.items,      partial->fetches.items,
                     partial->targets.items,    partial->work.items,       partial->part_targets.items,
                     partial->part_done.items,  partial->part_feeds.items, partial->part_fetches.items,
                     partial->part_values.items};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) free(lists[i]);
    arena_free(&partial->arena);
    free(partial);
}

// Choosing the nodes of a part

static void start_afresh(struct partial *partial) {
    for (size_t i = 0; i < partial->feeds.count; i++) tensor_of(partial, partial->feeds.items[i])->now = 0;
    for (size_t i = 0; i < partial->nodes.count; i++) {
        struct partial_facts *facts = facts_of(partial, partial->nodes.items[i]);
        facts->lacks = NULL;
        facts->chosen = facts->repeats = false;
        for (int slot = 0; slot < partial->nodes.items[i]->output_count; slot++) facts->outputs[slot].now = 0;
    }
    partial->part_targets.count = partial->part_done.count = partial->work.count = 0;
    partial->part_feeds.count = partial->part_fetches.count = partial->part_values.count = 0;
}

static gdbg_status *give(struct partial *partial, struct edge tensor, gdbg_tensor *value) {
    tensor_of(partial, tensor)->now |= NOW_GIVEN;
    TRY(VEC_PUSH(&partial->part_feeds, tensor));
    return VEC_PUSH(&partial->part_values, value);
}

static gdbg_status *refuse(struct edge tensor, const char *why) {
    return status_detail(INVALID("'%s%s' %s", EDGE_ARGS(tensor), why), STATUS_NODE, tensor.node->name);
}

static gdbg_status *take_request(struct partial *partial, const struct run_request *asked, gdbg_tensor *const *feeds) {
    if (asked->target_count) return INVALID("a partial run's targets are named when it is set up");
    for (size_t i = 0; i < asked->feed_count; i++) {
        struct tensor_facts *facts = tensor_of(partial, asked->feeds[i]);
        if (!facts || !facts->to_feed) return refuse(asked->feeds[i], "is not among the partial run's feeds");
        if (facts->fed || facts->now) return refuse(asked->feeds[i], "has been fed already");
        facts->now = NOW_FED;
        TRY(give(partial, asked->feeds[i], feeds[i]));
    }
    for (size_t i = 0; i < asked->fetch_count; i++) {
        struct tensor_facts *facts = tensor_of(partial, asked->fetches[i]);
        if (!facts || !facts->to_fetch) return refuse(asked->fetches[i], "is not among the partial run's fetches");
        if (facts->fetched) return refuse(asked->fetches[i], "has been fetched already");
        facts->now |= NOW_ASKED | NOW_FETCHED;
        TRY(VEC_PUSH(&partial->part_fetches, asked->fetches[i]));
    }
    return NULL;
}

static bool is_unfed(const struct tensor_facts *facts) {
    return facts->to_feed && !facts->fed && !(facts->now & NOW_FED);
}

static bool is_unfetched(const struct tensor_facts *facts) {
    return facts->to_fetch && !facts->fetched && !(facts->now & NOW_ASKED);
}

static bool is_last_part(const struct partial *partial) {
    for (size_t i = 0; i < partial->feeds.count; i++) {
        if (is_unfed(tensor_of(partial, partial->feeds.items[i]))) return false;
    }
    for (size_t i = 0; i < partial->fetches.count; i++) {
        if (is_unfetched(tensor_of(partial, partial->fetches.items[i]))) return false;
    }
    return true;
}

static const struct node *lack_of(const struct partial *partial, struct edge source) {
    if (!is_to_feed(partial, source)) return facts_of(partial, source.node)->lacks;
    return is_unfed(tensor_of(partial, source)) ? source.node : NULL;
}

// Another pass is needed only when a lack comes round a loop's back edge.
static void find_lacks(struct partial *partial) {
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < partial->nodes.count; i++) {
            const struct node *node = partial->nodes.items[i];
            struct partial_facts *facts = facts_of(partial, node);
            for (int s = 0; s < source_count(node) && !facts->lacks; s++) {
                facts->lacks = lack_of(partial, source_at(node, s));
                grew |= facts->lacks != NULL;
            }
        }
    }
}

// Whether the node only names a variable, a queue or a table, which it may do in any number of parts.
static bool is_handle(const struct node *node) {
    return source_count(node) == 0 && node->output_count == 1 &&
           (node->outputs[0].is_ref || node->outputs[0].dtype == DT_RESOURCE);
}

static bool is_tie(const struct partial *partial, const struct node *node, const struct use *use) {
    return facts_of(partial, node)->depth > 0 || use->by_reference ||
           (use->slot >= 0 && node->outputs[use->slot].dtype == DT_RESOURCE);
}

static gdbg_status *choose(struct partial *partial, const struct node *node) {
    struct partial_facts *facts = facts_of(partial, node);
    if (facts->chosen || facts->done) return NULL;
    facts->chosen = true;
    return VEC_PUSH(&partial->work, node);
}

static gdbg_status *need(struct partial *partial, struct edge source) {
    const struct tensor_facts *facts = source.slot >= 0 ? tensor_of(partial, source) : NULL;
    if (facts && (facts->now & NOW_GIVEN)) return NULL;
    return facts && facts->value ? give(partial, source, facts->value) : choose(partial, source.node);
}

// Adds what the chosen nodes need, and what they are tied to.
static gdbg_status *choose_the_rest(struct partial *partial) {
    for (size_t i = 0; i < partial->work.count; i++) {
        const struct node *node = partial->work.items[i];
        const struct partial_facts *facts = facts_of(partial, node);
        for (int s = 0; s < source_count(node); s++) TRY(need(partial, source_at(node, s)));
        for (size_t u = 0; u < facts->uses.count && !is_handle(node); u++) {
            const struct use *use = &facts->uses.items[u];
            if (is_tie(partial, node, use) && !facts_of(partial, use->consumer)->lacks)
                TRY(choose(partial, use->consumer));
        }
    }
    return NULL;
}

// What a part leaves for later

static bool runs_later(const struct partial_facts *facts) { return !facts->done && (!facts->chosen || facts->repeats); }

static bool is_tied_to_later(const struct partial *partial, const struct node *node) {
    const struct partial_facts *facts = facts_of(partial, node);
    for (size_t u = 0; u < facts->uses.count; u++) {
        const struct use *use = &facts->uses.items[u];
        if (is_tie(partial, node, use) && runs_later(facts_of(partial, use->consumer))) return true;
    }
    return false;
}

static gdbg_status *find_repeats(struct partial *partial) {
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = partial->nodes.count; i-- > 0;) {
            const struct node *node = partial->nodes.items[i];
            struct partial_facts *facts = facts_of(partial, node);
            if (!facts->chosen || facts->repeats || !(is_handle(node) || is_tied_to_later(partial, node))) continue;
            grew = facts->repeats = true;
            bool assigns = node->input_count && node->input_ports[0].is_ref && !node_has(node, OP_PASSES_REFERENCE);
            if (is_handle(node) || !(node->op->stateful || assigns)) continue;
            return status_detail(status_new(GDBG_UNIMPLEMENTED,
                                            "'%s' (%s) would have to run twice: the partial run is divided inside a "
                                            "branch or loop, or across a handle. Give the other feeds now",
                                            node->name, node->op->name),
                                 STATUS_NODE, node->name);
        }
    }
    return NULL;
}

static gdbg_status *keep(struct partial *partial, struct edge tensor) {
    struct tensor_facts *facts = tensor_of(partial, tensor);
    if (facts->to_feed || (facts->now & NOW_FETCHED)) return NULL;
    facts->now |= NOW_FETCHED;
    return VEC_PUSH(&partial->part_fetches, tensor);
}

static gdbg_status *keep_what_is_wanted_later(struct partial *partial, const struct node *node) {
    const struct partial_facts *facts = facts_of(partial, node);
    for (size_t u = 0; u < facts->uses.count; u++) {
        const struct use *use = &facts->uses.items[u];
        if (use->slot >= 0 && runs_later(facts_of(partial, use->consumer)))
            TRY(keep(partial, (struct edge){node, use->slot}));
    }
    for (int slot = 0; slot < node->output_count; slot++) {
        if (is_unfetched(&facts->outputs[slot])) TRY(keep(partial, (struct edge){node, slot}));
    }
    return NULL;
}

gdbg_status *partial_prepare(struct partial *partial, const struct run_request *asked, gdbg_tensor *const *feeds,
                             struct part *out) {
    start_afresh(partial);
    TRY(take_request(partial, asked, feeds));
    find_lacks(partial);
    for (size_t i = 0; i < asked->fetch_count; i++) {
        struct edge fetch = asked->fetches[i];
        const struct node *lack = lack_of(partial, fetch);
        if (lack) return status_append(refuse(fetch, "cannot be fetched"), " until '%s' is fed", lack->name);
        TRY(need(partial, fetch));
    }
    bool is_last = is_last_part(partial);
    for (size_t i = 0; is_last && i < partial->targets.count; i++) TRY(choose(partial, partial->targets.items[i]));
    TRY(choose_the_rest(partial));
    TRY(find_repeats(partial));
    for (size_t i = 0; i < partial->nodes.count; i++) {
        const struct node *node = partial->nodes.items[i];
        const struct partial_facts *facts = facts_of(partial, node);
        if (facts->done) TRY(VEC_PUSH(&partial->part_done, node));
        if (!facts->chosen || facts->repeats) continue;
        TRY(VEC_PUSH(&partial->part_targets, node));
        TRY(keep_what_is_wanted_later(partial, node));
    }
    *out = (struct part){{partial->part_feeds.items, partial->part_fetches.items, partial->part_targets.items,
                          partial->part_feeds.count, partial->part_fetches.count, partial->part_targets.count,
                          partial->part_done.items, partial->part_done.count},
                         partial->part_values.items};
    return NULL;
}

void partial_commit(struct partial *partial, gdbg_tensor *const *results) {
    for (size_t i = 0; i < partial->part_feeds.count; i++) {
        struct tensor_facts *facts = tensor_of(partial, partial->part_feeds.items[i]);
        facts->fed |= facts->to_feed;
        tensor_replace(&facts->value, tensor_retain(partial->part_values.items[i]));
    }
    for (size_t i = 0; i < partial->part_fetches.count; i++) {
        struct edge tensor = partial->part_fetches.items[i];
        struct tensor_facts *facts = tensor_of(partial, tensor);
        facts->fetched |= (facts->now & NOW_ASKED) != 0;
        if (!facts_of(partial, tensor.node)->repeats) tensor_replace(&facts->value, tensor_retain(results[i]));
    }
    for (size_t i = 0; i < partial->part_targets.count; i++)
        facts_of(partial, partial->part_targets.items[i])->done = true;
}
