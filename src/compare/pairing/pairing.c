#include "src/compare/pairing/pairing.h"

// All of them if names serve, and else those whose names say something.
static gdbg_status *pair_remaining_namesakes(struct pairing *pairing) {
    const sample_list *list = &pairing->sides[SIDE_A].list;
    for (size_t i = 0; i < list->count; i++) {
        struct sample *a = list->items[i], *b = a->namesake;
        if (!a->pair && b && !b->pair && (pairing->same_model || pairing->names_serve || a->has_telling_name))
            TRY(pair_up(pairing, a, b, BY_NAME));
    }
    return NULL;
}

gdbg_status *find_pairs(struct pairing *pairing, const edge_list *const fetches[2]) {
    const struct model *a = pairing->sides[SIDE_A].model, *b = pairing->sides[SIDE_B].model;
    if (!a || !b) return NULL;
    pairing->layouts_vary = a->dialect != b->dialect;
    TRY(find_namesakes(pairing));
    if (pairing->same_model) {
        TRY(pair_remaining_namesakes(pairing));
        return pair_outputs(pairing, fetches);
    }
    for (int side = SIDE_A; side <= SIDE_B; side++) TRY(find_users(&pairing->sides[side]));
    TRY(pair_feeds(pairing));

    // As far as the graphs are built alike.
    TRY(pair_forwards(pairing, pairing->names_serve));
    TRY(pair_outputs(pairing, fetches));
    TRY(pair_backwards(pairing));
    prune_pairs(pairing, false);

    // What agrees, wherever it is.
    TRY(pair_agreeing_namesakes(pairing));
    TRY(pair_by_value(pairing));

    // What follows from that, and last of all names that nothing else supports.
    TRY(pair_backwards(pairing));
    TRY(pair_forwards(pairing, false));
    TRY(pair_forwards(pairing, true));
    TRY(pair_backwards(pairing));
    TRY(pair_remaining_namesakes(pairing));
    prune_pairs(pairing, true);
    return NULL;
}

gdbg_status *settle_pair(struct pairing *pairing, struct pair *pair) {
    pair->settled = true;
    pair_adopt(pair);
    TRY(pair_forwards(pairing, false));
    TRY(pair_backwards(pairing));
    prune_pairs(pairing, true);
    return NULL;
}
