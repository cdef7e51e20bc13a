// Tells two tensors that should have agreed from two that were never meant to.
#include "runtime/graph/node_traits.h"
#include "src/compare/pairing/pairing.h"

// A difference that comes out this many times under the tolerance has been undone, and has not just faded.
#define UNDONE 100.0

static bool is_off(const struct pair *pair) { return pair->error > pair->tolerance; }

// The largest gap between elements, as the latest trial left it.
static double gap_of(const struct pair *pair) {
    return pair->error > 0 ? pair->difference.max_abs * (pair->error / pair->difference.relative) : 0;
}

// Beside large numbers, such as a mask's, a difference that has not shrunk at all is still small.
static bool is_undone(const struct pair *pair, const struct pair *next) {
    return next->error <= next->tolerance / UNDONE && !(gap_of(next) > 0 && gap_of(next) >= gap_of(pair) / 2);
}

static bool takes(const struct sample *user, const struct sample *input) {
    for (int i = 0; i < user->input_count; i++) {
        if (user->inputs[i] && user->inputs[i]->root == input->root) return true;
    }
    return false;
}

static bool carries(const struct sample *user, const struct sample *input) { return user->root == input->root; }

// Nothing that was recorded takes it, so there is nothing to ask.
static bool is_loose_end(const struct sample *sample) {
    sample = sample->root;
    for (size_t i = 0; i < sample->user_count; i++) {
        if (!carries(sample->users[i], sample)) return false;
    }
    return !sample->is_output;
}

// Whether a node of A that takes the pair's sample has a partner that takes B's, and shows the difference too.
static bool bears_out(const struct pairing *pairing, const struct pair *pair, const struct sample *user, bool lenient) {
    const struct sample *a = pair->samples[SIDE_A], *b = pair->samples[SIDE_B];
    const struct pair *next = user->pair;
    if (!next || (carries(user, a) && !is_clamp_pair(next))) return false;
    const struct sample *other = next->samples[SIDE_B];
    if (!takes(other, b)) return false;
    if (!same_function(user, other) && !is_clamp_pair(next)) return lenient && !pairing->layouts_vary && is_off(next);
    bool is_named = pair->evidence == BY_NAME;
    if (is_named && pairing->names_serve) return true;
    const struct node *node = user->tensor.node;
    if (node_math(node) == MATH_SHAPE) return false;
    // What it stores does not show in its output.
    if (node_family(node) == FAMILY_PUT || node_effects(node)) return true;
    // Other attributes may give an input another meaning.
    if (a->fixed && !is_named && op_equal(node->op, other->tensor.node->op) &&
        !nodes_are_alike(node, other->tensor.node))
        return false;
    // There are several ways to ask for one shape.
    if (node_has(node, OP_KEEPS_ORDER) && user->inputs[0] && user->inputs[0]->root != a)
        return next->difference.by == LIKENESS_SHAPES;
    return !pair_is_compared(next) || !is_undone(pair, next) || (is_named && !a->fixed);
}

static bool holds(const struct pairing *pairing, const struct pair *pair, bool lenient) {
    const struct sample *a = pair->samples[SIDE_A], *b = pair->samples[SIDE_B];
    if (!is_off(pair) || pair->settled || a->output_partner == b->root) return true;
    if (lenient && pair->evidence == BY_NAME && a->suspect && (a->has_telling_name || !a->fixed)) return true;
    if (is_loose_end(a) || is_loose_end(b)) return pair->evidence == BY_NAME || same_function(a, b);
    for (size_t i = 0; i < a->user_count; i++) {
        if (bears_out(pairing, pair, a->users[i], lenient)) return true;
    }
    return false;
}

// A suspect leads to a difference, and not by way of a tensor that agrees.
static void mark_suspects(const struct sample *sample) {
    const struct pair *pair = sample->pair;
    bool is_known = pair && pair_is_compared(pair) && !sample_is_carrier(sample);
    if (is_known ? !is_off(pair) : !sample->suspect) return;
    for (int i = 0; i < sample->input_count; i++) {
        if (sample->inputs[i]) sample->inputs[i]->suspect = true;
    }
}

void prune_pairs(struct pairing *pairing, bool lenient) {
    const sample_list *as = &pairing->sides[SIDE_A].list, *bs = &pairing->sides[SIDE_B].list;
    for (size_t i = 0; i < as->count; i++) as->items[i]->suspect = false;
    for (size_t i = 0; i < pairing->outputs.count; i++)
        pairing->outputs.items[i]->samples[SIDE_A]->suspect |= is_off(pairing->outputs.items[i]);
    for (size_t i = as->count; i-- > 0;) {
        struct sample *a = as->items[i];
        if (a->pair && !sample_is_carrier(a) && !holds(pairing, a->pair, lenient)) pair_dissolve(a->pair);
        mark_suspects(a);
    }
    // What carries a tensor shares its fate, unless the other side has put something else in its place.
    for (size_t i = 0; i < as->count; i++) {
        const struct sample *a = as->items[i];
        if (!a->pair || !sample_is_carrier(a) || !is_off(a->pair)) continue;
        const struct sample *b = a->pair->samples[SIDE_B];
        bool roots_are_paired =
            a->root->pair && (a->root->pair->samples[SIDE_B]->root == b->root || is_clamp_pair(a->pair));
        bool is_replaced = !sample_is_carrier(b) && (a->suspect || is_loose_end(a));
        if (!roots_are_paired && !(lenient && is_replaced)) pair_dissolve(a->pair);
    }
    // Several of A's may have shared one of B's.
    for (size_t i = 0; i < bs->count; i++) {
        const struct pair *pair = bs->items[i]->pair;
        if (pair && pair->samples[SIDE_A]->pair != pair) bs->items[i]->pair = NULL;
    }
    for (size_t i = 0; i < as->count; i++) {
        if (as->items[i]->pair) pair_adopt(as->items[i]->pair);
    }
}
