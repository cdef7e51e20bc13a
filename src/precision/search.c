#include "src/precision/search.h"

#include <limits.h>

enum { FEWEST_TRIALS = 12, MOST_TRIALS = 2000, RANGE_DISTANCE = 5 };
#define WORK_FOR_TRIALS 1e9 // a second or so

// All by place in precision->nodes.
struct keep_search {
    struct trials *trials;
    struct precision *precision;
    const struct flow *flow;
    struct arena arena;
    size_t count, most_trials;
    double grown_error; // of the outputs, before any node was dropped
    bool *is_seed;
    int *distances;  // from the nearest seed that it leads to; INT_MAX if there is none
    uint64_t *parts; // equal for nodes whose ops and whose neighbours' ops are
    // A node has been shown to be needed if this is the number of nodes that are kept now.
    size_t *needed_among;
};

static void keep_search_free(struct keep_search *search) { arena_free(&search->arena); }

static struct precision_node *node_at(const struct keep_search *search, size_t place) {
    return &search->precision->nodes.items[place];
}

static void set_kept(const struct keep_search *search, size_t place, bool is_kept) {
    search->precision->kept_count += (size_t)is_kept - (size_t)node_at(search, place)->is_kept;
    node_at(search, place)->is_kept = is_kept;
}

// The graph

static uint64_t mixed(uint64_t hash, uint64_t more) { return (hash ^ more) * 0x9e3779b97f4a7c15U + (hash >> 29); }

static uint64_t hash_of_op(const struct node *node) {
    uint64_t hash = 0;
    for (const char *letter = node->op->name; *letter; letter++) hash = mixed(hash, (unsigned char)*letter);
    return hash;
}

static void find_parts(const struct keep_search *search) {
    for (size_t place = 0; place < search->count; place++) {
        const struct node *node = node_at(search, place)->node;
        uint64_t part = hash_of_op(node), readers = 0;
        for (int i = 0; i < node->input_count; i++) part = mixed(part, hash_of_op(node->inputs[i].node));
        struct flow_links uses = flow_uses(search->flow, flow_output(search->flow, node));
        for (size_t i = 0; i < uses.count; i++) readers += hash_of_op(flow_node(search->flow, uses.items[i].to));
        search->parts[place] = mixed(part, readers);
    }
}

// It has only to hold its own numbers, where one that loses digits needs more of them from its sources too.
static bool is_out_of_range(const struct precision_node *node) {
    return node->fails && node->alone.cause != CAUSE_DIGITS;
}

static gdbg_status *add_seeds(const struct keep_search *search, bool out_of_range, tensor_ids *level) {
    for (size_t place = 0; place < search->count; place++) {
        const struct precision_node *node = node_at(search, place);
        if (search->is_seed[place] && is_out_of_range(node) == out_of_range)
            TRY(VEC_PUSH(level, flow_output(search->flow, node->node)));
    }
    return NULL;
}

// Breadth first. A node whose type is not ours to choose takes no step, and the sources of one that is out of range
// count as further off.
static gdbg_status *find_distances(const struct keep_search *search) {
    const struct flow *flow = search->flow;
    AUTO_FREE tensor_ids level = {0}, next = {0};
    AUTO_FREE bool *is_met = NULL;
    TRY(NEW(is_met, flow->count));
    for (size_t place = 0; place < search->count; place++)
        search->distances[place] = search->is_seed[place] ? 0 : INT_MAX;
    TRY(add_seeds(search, false, &level));
    for (int distance = 1; level.count || distance <= RANGE_DISTANCE; distance++) {
        if (distance == RANGE_DISTANCE) TRY(add_seeds(search, true, &level));
        for (size_t i = 0; i < level.count; i++) {
            struct flow_links sources = flow_sources(flow, level.items[i]);
            for (const struct flow_link *link = sources.items; link < sources.items + sources.count; link++) {
                if (is_met[link->from]) continue;
                is_met[link->from] = true;
                int place = search->trials->places[flow_node(flow, link->from)->id];
                if (place >= 0) search->distances[place] = MIN(search->distances[place], distance);
                TRY(VEC_PUSH(place < 0 ? &level : &next, link->from));
            }
        }
        level.count = 0;
        for (; next.count; next.count--) TRY(VEC_PUSH(&level, next.items[next.count - 1]));
    }
    return NULL;
}

// Growing

static void add_departure(const struct keep_search *search, int departure) {
    for (size_t place = 0; departure >= 0 && place < search->count; place++)
        search->is_seed[place] |= search->parts[place] == search->parts[departure];
}

// Ends with a trial that has passed, unless not even the widest model does.
static gdbg_status *grow(struct keep_search *search, int departure) {
    static const int radii[] = {2, 4, 8, 16, INT_MAX};
    struct precision *precision = search->precision;
    bool any_fails = false;
    for (size_t place = 0; place < search->count; place++)
        any_fails |= search->is_seed[place] = node_at(search, place)->fails;
    if (any_fails) departure = -1;
    precision->widens_variables = precision->is_shadow && precision->plain.learning.count;
    for (size_t step = 0; step < ARRAY_SIZE(radii); step++) {
        size_t before = precision->kept_count;
        add_departure(search, departure);
        TRY(find_distances(search));
        for (size_t place = 0; place < search->count; place++)
            set_kept(search, place, search->distances[place] <= radii[step]);
        if (precision->kept_count == before && (step || !precision->widens_variables)) continue;
        struct mixed_trial trial;
        TRY(trials_run_mixed(search->trials, search->is_seed, &trial));
        precision->mixed = trial.judgement;
        if (judgement_passes(&trial.judgement)) break;
        departure = trial.departure;
    }
    return NULL;
}

// Dropping

struct kept_node {
    uint64_t group;
    int rank; // of its group: the higher, the likelier to be of no use
    size_t place;
};

static int compare_kept(const void *left, const void *right) {
    const struct kept_node *a = left, *b = right;
    if (a->rank != b->rank) return a->rank > b->rank ? -1 : 1;
    if (a->group != b->group) return a->group < b->group ? -1 : 1;
    return a->place > b->place ? -1 : 1;
}

// Nodes that fail in a row hand on one value that is out of range, so they stand or fall together.
static uint64_t group_of(const struct keep_search *search, size_t place, const uint64_t *groups) {
    const struct precision_node *own = node_at(search, place);
    for (int i = 0; own->fails && i < own->node->input_count; i++) {
        int source = search->trials->places[own->node->inputs[i].node->id];
        if (source >= 0 && (size_t)source < place && node_at(search, (size_t)source)->fails) return groups[source];
    }
    return search->parts[place];
}

struct dropping {
    VEC(struct kept_node) nodes;
    VEC(size_t) starts; // of each group in those, and then their end
};

static void dropping_free(struct dropping *dropping) {
    free(dropping->nodes.items);
    free(dropping->starts.items);
}

static gdbg_status *list_groups(const struct keep_search *search, bool singly, struct dropping *out) {
    AUTO_FREE uint64_t *groups = NULL;
    TRY(NEW(groups, search->count));
    for (size_t place = 0; place < search->count; place++) {
        const struct precision_node *node = node_at(search, place);
        groups[place] = singly ? place : group_of(search, place, groups);
        int rank = node->fails ? -1 : search->distances[place];
        if (node->is_kept && search->needed_among[place] != search->precision->kept_count)
            TRY(VEC_PUSH(&out->nodes, (struct kept_node){groups[place], rank, place}));
    }
    const struct kept_node *nodes = out->nodes.items;
    if (nodes) qsort(out->nodes.items, out->nodes.count, sizeof *nodes, compare_kept);
    for (size_t i = 0; nodes && i < out->nodes.count; i++) {
        if (!i || nodes[i].group != nodes[i - 1].group || nodes[i].rank != nodes[i - 1].rank)
            TRY(VEC_PUSH(&out->starts, i));
    }
    return VEC_PUSH(&out->starts, out->nodes.count);
}

static bool has_trials_left(const struct keep_search *search) {
    return search->precision->trial_count < search->most_trials;
}

// The tolerance is not there to be used up, since other inputs need some of it. And a node that fails on its own is
// dropped only if that makes little difference.
static double error_allowed_without(const struct keep_search *search, const struct kept_node *nodes, size_t count) {
    const struct precision *precision = search->precision;
    double allowed = MAX(precision->tolerance / 2, 1.25 * search->grown_error);
    for (size_t i = 0; i < count; i++) {
        if (node_at(search, nodes[i].place)->fails)
            return MIN(allowed, MAX(2 * precision->mixed.output.error, precision->tolerance / 10));
    }
    return allowed;
}

// Leaves them narrow if the results hold.
static gdbg_status *try_dropping(const struct keep_search *search, const struct kept_node *nodes, size_t count,
                                 bool *dropped) {
    struct precision *precision = search->precision;
    struct mixed_trial trial = {precision->plain};
    for (size_t i = 0; i < count; i++) set_kept(search, nodes[i].place, false);
    if (precision->kept_count || precision->widens_variables)
        TRY(trials_run_mixed(search->trials, search->is_seed, &trial));
    *dropped = judgement_passes(&trial.judgement) &&
               trial.judgement.output.error <= error_allowed_without(search, nodes, count);
    if (*dropped) precision->mixed = trial.judgement;
    for (size_t i = 0; !*dropped && i < count; i++) set_kept(search, nodes[i].place, true);
    if (!*dropped && count == 1) search->needed_among[nodes->place] = precision->kept_count;
    return NULL;
}

// Takes the groups in order, and twice as many at a time after each success. It starts with half of those that are
// there only for being near a seed.
static gdbg_status *drop_groups(const struct keep_search *search, bool singly) {
    SCOPED(dropping) dropping = {0};
    TRY(list_groups(search, singly, &dropping));
    const size_t *starts = dropping.starts.items;
    size_t groups = dropping.starts.count - 1, idle = 0;
    while (!singly && idle < groups && dropping.nodes.items[starts[idle]].rank > 0) idle++;
    for (size_t first = 0, stride = MAX(idle / 2, 1); first < groups && has_trials_left(search);) {
        size_t end = MIN(first + stride, first < idle ? idle : groups);
        bool dropped = false;
        TRY(try_dropping(search, &dropping.nodes.items[starts[first]], starts[end] - starts[first], &dropped));
        stride = dropped ? 2 * (end - first) : MAX((end - first) / 2, 1);
        if (dropped || end - first == 1) first = end;
    }
    return NULL;
}

static gdbg_status *try_narrow_variables(const struct keep_search *search) {
    struct precision *precision = search->precision;
    struct mixed_trial trial = {precision->plain};
    precision->widens_variables = false;
    if (precision->kept_count) TRY(trials_run_mixed(search->trials, search->is_seed, &trial));
    precision->widens_variables = !judgement_passes(&trial.judgement);
    if (!precision->widens_variables) precision->mixed = trial.judgement;
    return NULL;
}

static bool all_are_needed(const struct keep_search *search) {
    for (size_t place = 0; place < search->count; place++) {
        if (node_at(search, place)->is_kept && search->needed_among[place] != search->precision->kept_count)
            return false;
    }
    return true;
}

gdbg_status *search_for_kept_nodes(struct trials *trials) {
    struct precision *precision = trials->precision;
    SCOPED(keep_search) search = {trials, precision, &trials->training.flow, .count = precision->nodes.count};
    search.most_trials = (size_t)MIN(MAX(WORK_FOR_TRIALS / trials->work, FEWEST_TRIALS), MOST_TRIALS);
    TRY(ARENA_NEW(&search.arena, search.is_seed, search.count));
    TRY(ARENA_NEW(&search.arena, search.distances, search.count));
    TRY(ARENA_NEW(&search.arena, search.parts, search.count));
    TRY(ARENA_NEW(&search.arena, search.needed_among, search.count));
    struct mixed_trial plain;
    TRY(trials_run_mixed(trials, search.is_seed, &plain));
    precision->plain = precision->mixed = plain.judgement;
    if (plain.breaks) precision->first_broken = node_at(&search, (size_t)plain.departure)->node;
    precision->is_minimal = judgement_passes(&plain.judgement);
    if (precision->is_minimal) return NULL;

    find_parts(&search);
    TRY(grow(&search, plain.departure));
    if (!judgement_passes(&precision->mixed)) return NULL;
    if (precision->widens_variables) TRY(try_narrow_variables(&search));
    search.grown_error = precision->mixed.output.error;
    TRY(drop_groups(&search, false));
    while (!all_are_needed(&search) && has_trials_left(&search)) TRY(drop_groups(&search, true));
    precision->is_minimal = all_are_needed(&search);
    return NULL;
}
