// Nodes that do the same to paired inputs are partners, and so are the inputs of partners. Copies, casts and
// quantisation are looked through.
#include "base/interrupt.h"
#include "runtime/graph/node_traits.h"
#include "src/compare/pairing/pairing.h"

#include <math.h>

// Of the free users of one tensor, which keeps the time linear where a tensor has thousands.
enum { MOST_CANDIDATES = 64 };

static struct sample *root_of(const struct sample *sample) { return sample ? sample->root : NULL; }

gdbg_status *find_users(struct samples *samples) {
    const sample_list *list = &samples->list;
    for (size_t i = 0; i < list->count; i++) {
        const struct sample *user = list->items[i];
        for (int k = 0; k < user->input_count; k++) {
            if (user->inputs[k]) user->inputs[k]->root->user_count++;
        }
    }
    for (size_t i = 0; i < list->count; i++) {
        struct sample *user = list->items[i];
        TRY(ARENA_NEW(&samples->arena, user->users, user->user_count));
        user->user_count = 0;
        for (int k = 0; k < user->input_count; k++) {
            struct sample *root = root_of(user->inputs[k]);
            if (root) root->users[root->user_count++] = user;
        }
    }
    return NULL;
}

// The root in B that one of A's inputs stands for, or NULL.
static struct sample *partner_root(const struct sample *a) {
    if (!a) return NULL;
    const struct pair *pair = a->source->pair && is_clamp_pair(a->source->pair) ? a->source->pair : a->root->pair;
    return pair ? pair->samples[SIDE_B]->root : NULL;
}

bool samples_correspond(const struct sample *a, const struct sample *b) {
    if (partner_root(a) == b->root) return true;
    const struct pair *carried = a->source->pair;
    return carried && carried->samples[SIDE_B]->root == b->root;
}

static bool clamps(const struct sample *sample) { return NODE_COMPUTES(sample->tensor.node, MATH_RELU, MATH_CLIP); }

static bool stands_for_clamp(const struct sample *rounded, const struct sample *clamp) {
    if (rounded->carriage != CARRIES_DEQUANTISED || !sample_is_carrier(rounded) || !clamps(clamp)) return false;
    const struct sample *next = sample_first_user(rounded);
    return !next || !clamps(next);
}

bool is_clamp_pair(const struct pair *pair) {
    const struct sample *a = pair->samples[SIDE_A], *b = pair->samples[SIDE_B];
    return stands_for_clamp(a, b) || stands_for_clamp(b, a);
}

static bool look_alike(const struct sample *a, const struct sample *b) {
    return summaries_apart(a, b) <= samples_default_tolerance(a, b);
}

static bool commutes(const struct sample *a, const struct sample *b) {
    return a->input_count == 2 && b->input_count == 2 &&
           NODE_COMPUTES(a->tensor.node, MATH_ADD, MATH_MULTIPLY, MATH_MAXIMUM, MATH_MINIMUM, MATH_EQUAL,
                         MATH_NOT_EQUAL, MATH_AND, MATH_OR, MATH_SQUARED_DIFFERENCE);
}

// Forwards

// -1 if two nodes' inputs cannot stand for each other; otherwise 1 if they are known to, or else 0.
static int input_fit(const struct sample *a, const struct sample *b) {
    if (!a || !b) return 0;
    if (samples_correspond(a, b)) return 1;
    a = a->root, b = b->root;
    if (!a->fixed || !b->fixed) return a->fed && b->fed && look_alike(a, b) ? 0 : -1;
    return look_alike(a, b) ? 1 : a->pair && b->pair ? -1 : 0;
}

// -1 if any does not fit, and else how many are known to. One node may have constants where the other has attributes.
static int inputs_fit(const struct sample *a, const struct sample *b, bool swapped) {
    int sum = 0;
    for (int i = 0; i < MAX(a->input_count, b->input_count); i++) {
        const struct sample *x = i < a->input_count ? a->inputs[i] : NULL;
        const struct sample *y = i < b->input_count ? b->inputs[swapped ? 1 - i : i] : NULL;
        int fit = input_fit(x, y);
        if (fit < 0 || (i >= b->input_count && x && !x->fixed) || (i >= a->input_count && y && !y->fixed)) return -1;
        sum += fit;
    }
    return sum;
}

// How good a partner a free sample of B would be; -1 if none.
static int partner_score(const struct pairing *pairing, const struct sample *a, const struct sample *b) {
    if (b->pair || a->carriage != b->carriage) return -1;
    bool is_namesake = a->namesake == b;
    if (!(is_namesake && a->carriage == CARRIES_COPY) && (a->tensor.slot != b->tensor.slot || !same_function(a, b)))
        return -1;
    int fit = MAX(inputs_fit(a, b, false), commutes(a, b) ? inputs_fit(a, b, true) : -1);
    if (fit < 0) return -1;
    // A copy leaves another its namesake.
    if (a->carriage == CARRIES_COPY && !is_namesake && (a->namesake || b->namesake)) return -1;
    bool is_named = is_namesake && (pairing->names_serve || a->has_telling_name);
    // From the strongest evidence to the weakest.
    int nearness = (int)fmin(fmax(-4 * log2(summaries_apart(a, b)), 0), 63);
    return is_named << 18 | MIN(fit, 255) << 10 | look_alike(a, b) << 9 | is_namesake << 8 |
           op_equal(a->tensor.node->op, b->tensor.node->op) << 7 | (sample_count(a) == sample_count(b)) << 6 | nearness;
}

// The paired input, in B, among whose users a partner must be. Data says more than constants do.
static struct sample *find_anchor(const struct sample *a) {
    struct sample *anchor = NULL;
    for (int i = 0; i < a->input_count; i++) {
        struct sample *root = partner_root(a->inputs[i]);
        if (!root || (a->inputs[i]->fixed && !a->fixed && !a->tensor.node->op->stateful)) continue;
        if (!anchor || root->user_count < anchor->user_count) anchor = root;
    }
    return anchor;
}

static struct sample *find_partner(const struct pairing *pairing, const struct sample *a) {
    struct sample *anchor = find_anchor(a), *best = a->namesake, *clamp = NULL;
    if (!anchor) return NULL;
    int best_score = best ? partner_score(pairing, a, best) : -1;
    while (anchor->first_free_user < anchor->user_count && anchor->users[anchor->first_free_user]->pair)
        anchor->first_free_user++;
    for (size_t i = anchor->first_free_user; i < MIN(anchor->user_count, anchor->first_free_user + MOST_CANDIDATES);
         i++) {
        struct sample *b = anchor->users[i];
        int score = partner_score(pairing, a, b);
        if (score > best_score) best = b, best_score = score;
        if (!clamp && !b->pair && (stands_for_clamp(a, b) || stands_for_clamp(b, a))) clamp = b;
    }
    return best_score >= 0 ? best : clamp;
}

static bool may_trust_namesake(const struct pairing *pairing, const struct sample *a) {
    const struct sample *b = a->namesake;
    if (!b || b->pair) return false;
    // Constants and variables wait for the nodes that take them.
    if (a->fixed && !a->root->input_count && b->fixed && !b->root->input_count) return false;
    bool sizes_fit = sample_count(a) == sample_count(b) || sample_count(a) < 0 || sample_count(b) < 0;
    return pairing->names_serve || a->has_telling_name || (same_function(a, b) && sizes_fit);
}

gdbg_status *pair_forwards(struct pairing *pairing, bool with_names) {
    const sample_list *as = &pairing->sides[SIDE_A].list, *bs = &pairing->sides[SIDE_B].list;
    for (size_t i = 0; i < bs->count; i++) bs->items[i]->first_free_user = 0;
    for (size_t i = 0; i < as->count; i++) {
        struct sample *a = as->items[i];
        if (a->pair) continue;
        TRY(interrupt_check());
        struct sample *b = find_partner(pairing, a);
        if (!b && with_names && may_trust_namesake(pairing, a)) b = a->namesake;
        if (b) TRY(pair_up(pairing, a, b, BY_STRUCTURE));
    }
    return NULL;
}

// Backwards

static int affinity(const struct sample *a, const struct sample *b) {
    if (!a || !b) return 0;
    if (samples_correspond(a, b)) return 8;
    a = a->root, b = b->root;
    return 2 * (a->fixed == b->fixed) + 2 * look_alike(a, b) + same_function(a, b) +
           (sample_count(a) == sample_count(b));
}

// For two samples that play the same part.
static gdbg_status *pair_roles(struct pairing *pairing, struct sample *a, struct sample *b) {
    if (!a || !b) return NULL;
    struct sample *x = a->root, *y = b->root;
    // One side may share a constant where the other has several.
    if (!x->pair && (!y->pair || (x->fixed && y->fixed && !y->input_count)))
        return pair_up(pairing, x, y, BY_STRUCTURE);
    if (x->pair && !y->pair && x->fixed && y->fixed && summaries_apart(x, y) == 0) y->pair = x->pair;
    // A node on one side may do what a quantisation does on the other.
    x = a->source, y = b->source;
    bool quantises = (x->carriage == CARRIES_DEQUANTISED) != (y->carriage == CARRIES_DEQUANTISED);
    return quantises && !x->pair && !y->pair && !samples_correspond(a, b) ? pair_up(pairing, x, y, BY_STRUCTURE) : NULL;
}

// The one input that depends on the data, or NULL.
static struct sample *data_input(const struct sample *sample) {
    struct sample *found = NULL;
    for (int i = 0; i < sample->input_count; i++) {
        struct sample *input = sample->inputs[i];
        if (!input || input->fixed) continue;
        if (found) return NULL;
        found = input;
    }
    return found;
}

static gdbg_status *pair_inputs_of(struct pairing *pairing, const struct sample *a, const struct sample *b) {
    if (!same_function(a, b)) {
        struct sample *x = data_input(a), *y = data_input(b);
        return x && y && same_function(x->root, y->root) ? pair_roles(pairing, x, y) : NULL;
    }
    bool swapped = commutes(a, b) && affinity(a->inputs[0], b->inputs[1]) + affinity(a->inputs[1], b->inputs[0]) >
                                         affinity(a->inputs[0], b->inputs[0]) + affinity(a->inputs[1], b->inputs[1]);
    for (int i = 0; i < MIN(a->input_count, b->input_count); i++)
        TRY(pair_roles(pairing, a->inputs[i], b->inputs[swapped ? 1 - i : i]));
    return NULL;
}

gdbg_status *pair_backwards(struct pairing *pairing) {
    for (size_t i = 0; i < pairing->outputs.count; i++) {
        const struct pair *output = pairing->outputs.items[i];
        TRY(pair_roles(pairing, output->samples[SIDE_A], output->samples[SIDE_B]));
    }
    const sample_list *list = &pairing->sides[SIDE_A].list;
    for (size_t i = list->count; i-- > 0;) {
        const struct sample *a = list->items[i];
        TRY(interrupt_check());
        if (a->pair && a->carriage != CARRIES_COPY) TRY(pair_inputs_of(pairing, a, a->pair->samples[SIDE_B]));
    }
    return NULL;
}
