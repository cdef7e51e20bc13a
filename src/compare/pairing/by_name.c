// Names, and how much they say.
#include "base/interrupt.h"
#include "runtime/graph/names.h"
#include "runtime/graph/titles.h"
#include "src/compare/pairing/pairing.h"

#include <ctype.h>

// The samples of one name, in order.
struct name_queue {
    sample_list samples;
    size_t taken;
};

// The tensors whose names are the same but for their numbers.
struct name_family {
    struct edge first[2];
    bool has_several;
};

struct name_index {
    struct strmap queues, families;
    VEC(struct name_queue *) all_queues;
    struct text key;
    struct arena arena;
};

static void name_index_free(struct name_index *index) {
    for (size_t i = 0; i < index->all_queues.count; i++) free(index->all_queues.items[i]->samples.items);
    free(index->all_queues.items);
    strmap_free(&index->queues);
    strmap_free(&index->families);
    text_free(&index->key);
    arena_free(&index->arena);
}

enum name_kind {
    NAME_OF_NODE, // with its op, its slot and its kind of dtype
    NAME_OF_TENSOR,
    NAME_UNNUMBERED,
};

static gdbg_status *write_key(struct name_index *index, struct edge tensor, enum name_kind kind) {
    struct text *key = &index->key;
    const struct node *node = tensor.node;
    text_truncate(key, 0);
    text_printf(key, "%d %.*s ", kind, BYTES_ARGS(function_stem(node->graph->name ? node->graph->name : "")));
    if (kind == NAME_OF_NODE)
        text_printf(key, "%d %s %s:%d", dtype_kind(edge_dtype(tensor)), node->op->name, node->name, tensor.slot);
    if (kind == NAME_OF_TENSOR) text_add_edge_name(key, tensor);
    for (const char *c = node->name; kind == NAME_UNNUMBERED && *c; c++) {
        if (!isdigit((unsigned char)*c) && !(*c == '_' && isdigit((unsigned char)c[1]))) text_append(key, c, 1);
    }
    return text_status(key);
}

// The entry under the key that was last written, which is made if it is new.
static gdbg_status *find_entry(struct name_index *index, struct strmap *map, size_t size, void **out) {
    *out = strmap_get(map, text_bytes(&index->key));
    if (*out) return NULL;
    const char *key = arena_string(&index->arena, text_bytes(&index->key));
    TRY(ALLOCATED(key));
    TRY(ALLOCATED(*out = arena_zeroed(&index->arena, 1, size)));
    return strmap_put(map, bytes_of(key), *out);
}

// A sample that a dump left out may stand for any number of executions, so in a loop it takes no place in the order.
static bool counts_by_name(const struct sample *sample) {
    return !sample->namesake && (!sample->unrecorded || sample->iteration < 0);
}

static gdbg_status *match_names(struct name_index *index, struct pairing *pairing, enum name_kind kind) {
    const sample_list *as = &pairing->sides[SIDE_A].list, *bs = &pairing->sides[SIDE_B].list;
    for (size_t i = 0; i < bs->count; i++) {
        if (!counts_by_name(bs->items[i])) continue;
        void *entry = NULL;
        TRY(write_key(index, bs->items[i]->tensor, kind));
        TRY(find_entry(index, &index->queues, sizeof(struct name_queue), &entry));
        struct name_queue *queue = entry;
        if (!queue->samples.count) TRY(VEC_PUSH(&index->all_queues, queue));
        TRY(VEC_PUSH(&queue->samples, bs->items[i]));
    }
    for (size_t i = 0; i < as->count; i++) {
        struct sample *a = as->items[i];
        if (!counts_by_name(a)) continue;
        TRY(write_key(index, a->tensor, kind));
        struct name_queue *queue = strmap_get(&index->queues, text_bytes(&index->key));
        if (!queue || queue->taken == queue->samples.count) continue;
        a->namesake = queue->samples.items[queue->taken++];
        a->namesake->namesake = a;
    }
    return interrupt_check();
}

static gdbg_status *family_of(struct name_index *index, struct edge tensor, struct name_family **out) {
    void *entry = NULL;
    TRY(write_key(index, tensor, NAME_UNNUMBERED));
    TRY(find_entry(index, &index->families, sizeof **out, &entry));
    *out = entry;
    return NULL;
}

// A name says nothing if only a number sets it apart from another.
static gdbg_status *find_telling_names(struct name_index *index, struct pairing *pairing) {
    struct name_family *family = NULL;
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        const struct samples *samples = &pairing->sides[side];
        for (size_t i = 0; i < samples->list.count; i++) {
            const struct sample *sample = samples->list.items[i];
            if (samples_of(samples, sample->tensor).first != sample) continue;
            TRY(family_of(index, sample->tensor, &family));
            if (!family->first[side].node) family->first[side] = sample->tensor;
            family->has_several |= family->first[side].node != sample->tensor.node;
        }
    }
    const sample_list *list = &pairing->sides[SIDE_A].list;
    for (size_t i = 0; i < list->count; i++) {
        if (!list->items[i]->namesake) continue;
        TRY(family_of(index, list->items[i]->tensor, &family));
        list->items[i]->has_telling_name = !family->has_several;
    }
    return interrupt_check();
}

// Later passes of a loop need none.
static bool all_have_namesakes(const struct samples *samples) {
    for (size_t i = 0; i < samples->list.count; i++) {
        const struct sample *sample = samples->list.items[i];
        if (sample->input_count && sample->carriage != CARRIES_COPY && sample->iteration <= 0 && !sample->namesake)
            return false;
    }
    return true;
}

// Two graphs may give the same names to different nodes. One edge that leads elsewhere is taken for a fault.
static bool namesakes_are_wired_alike(const struct samples *samples) {
    struct edge odd = {0};
    for (size_t i = 0; i < samples->list.count; i++) {
        const struct sample *a = samples->list.items[i], *b = a->namesake;
        for (int k = 0; b && a->carriage != CARRIES_COPY && k < MIN(a->input_count, b->input_count); k++) {
            const struct sample *x = a->inputs[k], *y = b->inputs[k];
            if (!x || !y || !x->source->namesake || x->source->namesake->source == y->source) continue;
            if (odd.node && !edge_equal(odd, (struct edge){a->tensor.node, k})) return false;
            odd = (struct edge){a->tensor.node, k};
        }
    }
    return true;
}

gdbg_status *find_namesakes(struct pairing *pairing) {
    SCOPED(name_index) index = {0};
    // A rewrite that drops a node often gives its tensor's name to the node before it.
    if (model_names_values(pairing->sides[SIDE_A].model) || model_names_values(pairing->sides[SIDE_B].model))
        TRY(match_names(&index, pairing, NAME_OF_NODE));
    TRY(match_names(&index, pairing, NAME_OF_TENSOR));
    pairing->names_serve = all_have_namesakes(&pairing->sides[SIDE_A]) && all_have_namesakes(&pairing->sides[SIDE_B]) &&
                           namesakes_are_wired_alike(&pairing->sides[SIDE_A]);
    return find_telling_names(&index, pairing);
}

gdbg_status *pair_agreeing_namesakes(struct pairing *pairing) {
    const sample_list *list = &pairing->sides[SIDE_A].list;
    for (size_t i = 0; i < list->count; i++) {
        struct sample *a = list->items[i], *b = a->namesake;
        if (a->pair || !b || b->pair) continue;
        bool have_values = !sample_has_only_summary(a) && !sample_has_only_summary(b);
        if (have_values && summaries_apart(a, b) > samples_default_tolerance(a, b)) continue;
        TRY(pair_up(pairing, a, b, BY_NAME));
        if (a->pair && a->pair->error > samples_default_tolerance(a, b)) pair_dissolve(a->pair);
    }
    return NULL;
}
