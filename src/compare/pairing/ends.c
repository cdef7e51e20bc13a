// The feeds and the outputs. Their names and their order are a model's contract, so here a number in a name counts.
#include "runtime/graph/names.h"
#include "src/compare/pairing/pairing.h"

// Names

static const char *key_of(struct edge tensor) {
    const struct signature *signature = tensor.node->graph->model->signature;
    for (size_t i = 0; signature && i < signature->input_count + signature->output_count; i++) {
        const struct binding *binding =
            i < signature->input_count ? &signature->inputs[i] : &signature->outputs[i - signature->input_count];
        if (edge_equal(binding->tensor, tensor)) return binding->key;
    }
    return NULL;
}

static struct edge find_in_main(const struct model *model, struct bytes name) {
    struct edge found = graph_find(&model->main, name);
    if (found.node && found.slot < 0) found.slot = 0;
    return found.node && found.slot < found.node->output_count ? found : (struct edge){0};
}

// A converter may keep TensorFlow's ":0", or drop it.
static struct edge find_by_name(const struct model *model, struct edge tensor) {
    SCOPED(text) name = {0};
    text_add_edge_name(&name, tensor);
    struct edge found = find_in_main(model, text_bytes(&name));
    if (found.node || model->dialect == tensor.node->graph->model->dialect) return found;
    int slot = 0;
    struct bytes stem = tensor_name_split(text_bytes(&name), &slot);
    return slot > 0 ? found : find_in_main(model, stem);
}

struct edge counterpart_by_name(const struct model *model, struct edge tensor) {
    if (tensor.node->graph->name) return (struct edge){0};
    const char *key = key_of(tensor);
    const struct binding *binding = key ? model_find_binding(model, key) : NULL;
    if (binding) return binding->tensor;
    struct edge found = find_by_name(model, tensor);
    if (found.node) return found;
    if (key) return find_in_main(model, bytes_of(key));
    binding = model_find_binding(model, edge_name(tensor).stem);
    return binding ? binding->tensor : found;
}

size_t declared_position(struct edge tensor, bool is_output) {
    const struct model *model = tensor.node->graph->model;
    const struct declared_value *values = is_output ? model->outputs.items : model->inputs.items;
    for (size_t i = 0; i < (is_output ? model->outputs.count : model->inputs.count); i++) {
        if (edge_equal(values[i].tensor, tensor)) return i;
    }
    return SIZE_MAX;
}

// Feeds

// Only their shapes can say that the channels have moved: values never choose the layout of a feed or an output.
static gdbg_status *new_end_pair(struct pairing *pairing, struct sample *a, struct sample *b, enum evidence evidence,
                                 bool may_transpose, struct pair **out) {
    struct layout layout = {0};
    if (may_transpose && dtype_is_numeric(sample_dtype(a)) && dtype_is_numeric(sample_dtype(b))) {
        struct shape x = dump_entry_shape(a->summary), y = dump_entry_shape(b->summary);
        if (shape_is_known(&x) && shape_is_known(&y) && !shape_equal(&x, &y)) layout_moves_channels(&x, &y, &layout);
    }
    return pair_new(pairing, (struct sample *[]){a, b}, evidence, &layout, out);
}

static gdbg_status *pair_feed(struct pairing *pairing, struct sample *a, struct sample *b, enum evidence evidence) {
    if (a->pair || !b || b->pair || !b->fed || (evidence == BY_VALUE && summaries_apart(a, b) > BASE_RTOL)) return NULL;
    struct pair *pair = NULL;
    TRY(new_end_pair(pairing, a, b, evidence, true, &pair));
    if (evidence == BY_VALUE && pair_differs(pair)) return NULL;
    pair->settled = true;
    pair_adopt(pair);
    pairing->layouts_vary |= pair->layout.kind == LAYOUT_TRANSPOSED;
    return NULL;
}

gdbg_status *pair_feeds(struct pairing *pairing) {
    const struct samples *b = &pairing->sides[SIDE_B];
    AUTO_FREE sample_list left = {0}, right = {0};
    for (size_t i = 0; i < pairing->sides[SIDE_A].list.count; i++) {
        struct sample *a = pairing->sides[SIDE_A].list.items[i];
        if (a->fed) TRY(pair_feed(pairing, a, samples_of(b, counterpart_by_name(b->model, a->tensor)).first, BY_NAME));
        if (a->fed && !a->pair) TRY(VEC_PUSH(&left, a));
    }
    for (size_t i = 0; left.count && i < b->list.count; i++) {
        if (b->list.items[i]->fed && !b->list.items[i]->pair) TRY(VEC_PUSH(&right, b->list.items[i]));
    }
    for (size_t i = 0; i < left.count; i++) {
        for (size_t k = 0; k < right.count; k++) TRY(pair_feed(pairing, left.items[i], right.items[k], BY_VALUE));
    }
    return left.count == 1 && right.count == 1 ? pair_feed(pairing, left.items[0], right.items[0], BY_POSITION) : NULL;
}

// Outputs

// The fetched samples of each side, which become NULL as they are paired.
struct fetched {
    struct pairing *pairing;
    sample_list sides[2];
};

static void fetched_free(struct fetched *fetched) {
    free(fetched->sides[SIDE_A].items);
    free(fetched->sides[SIDE_B].items);
}

static bool share_key(const struct fetched *fetched, const struct sample *a, const struct sample *b) {
    (void)fetched;
    const char *x = key_of(a->tensor), *y = key_of(b->tensor);
    return x && y && strcmp(x, y) == 0;
}

static bool share_name(const struct fetched *fetched, const struct sample *a, const struct sample *b) {
    const struct model *model = fetched->pairing->sides[SIDE_B].model;
    return edge_equal(counterpart_by_name(model, a->tensor), b->tensor) ||
           edge_equal(find_by_name(model, a->tensor), b->tensor);
}

static bool share_position(const struct fetched *fetched, const struct sample *a, const struct sample *b) {
    size_t position = declared_position(a->tensor, true);
    return fetched->sides[SIDE_A].count == fetched->sides[SIDE_B].count && position != SIZE_MAX &&
           position == declared_position(b->tensor, true);
}

static bool share_structure(const struct fetched *fetched, const struct sample *a, const struct sample *b) {
    (void)fetched;
    return samples_correspond(a, b);
}

static size_t count_left(const sample_list *list, const struct sample *like) {
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++)
        count += list->items[i] && (!like || sample_count(list->items[i]) == sample_count(like));
    return count;
}

static bool are_alone_of_their_size(const struct fetched *fetched, const struct sample *a, const struct sample *b) {
    return sample_count(a) == sample_count(b) && count_left(&fetched->sides[SIDE_A], a) == 1 &&
           count_left(&fetched->sides[SIDE_B], b) == 1 && fetched->sides[SIDE_A].count == fetched->sides[SIDE_B].count;
}

static bool are_last(const struct fetched *fetched, const struct sample *a, const struct sample *b) {
    (void)a, (void)b;
    return count_left(&fetched->sides[SIDE_A], NULL) == 1 && count_left(&fetched->sides[SIDE_B], NULL) == 1;
}

static const struct output_rule {
    bool (*matches)(const struct fetched *fetched, const struct sample *a, const struct sample *b);
    enum evidence evidence;
} output_rules[] = {
    {share_key, BY_NAME},
    {share_name, BY_NAME},
    {share_position, BY_POSITION},
    {share_structure, BY_STRUCTURE},
    {are_alone_of_their_size, BY_POSITION},
    {are_last, BY_POSITION},
};

static gdbg_status *apply_rule(struct fetched *fetched, const struct output_rule *rule) {
    struct pairing *pairing = fetched->pairing;
    for (size_t i = 0; i < fetched->sides[SIDE_A].count; i++) {
        struct sample **a = &fetched->sides[SIDE_A].items[i];
        for (size_t k = 0; *a && k < fetched->sides[SIDE_B].count; k++) {
            struct sample **b = &fetched->sides[SIDE_B].items[k];
            if (!*b || !rule->matches(fetched, *a, *b)) continue;
            struct pair *pair = NULL;
            TRY(new_end_pair(pairing, *a, *b, rule->evidence, pairing->layouts_vary, &pair));
            TRY(VEC_PUSH(&pairing->outputs, pair));
            (*a)->root->output_partner = (*b)->root;
            *a = *b = NULL;
        }
    }
    return NULL;
}

gdbg_status *pair_outputs(struct pairing *pairing, const edge_list *const fetches[2]) {
    SCOPED(fetched) fetched = {pairing};
    bool all_were_computed = true;
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        for (size_t i = 0; i < fetches[side]->count; i++) {
            struct sample *sample = samples_of(&pairing->sides[side], fetches[side]->items[i]).latest;
            all_were_computed &= sample != NULL;
            if (!sample) continue;
            sample->root->is_output = true;
            TRY(VEC_PUSH(&fetched.sides[side], sample));
        }
    }
    for (const struct output_rule *rule = output_rules; rule < output_rules + ARRAY_SIZE(output_rules); rule++) {
        if (rule->evidence == BY_NAME || (all_were_computed && !pairing->same_model)) TRY(apply_rule(&fetched, rule));
    }
    return NULL;
}
