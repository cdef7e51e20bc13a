#include "runtime/rewrite/excerpt.h"

#include "runtime/graph/node_traits.h"

void excerpt_free(struct excerpt *excerpt) {
    for (size_t i = 0; i < excerpt->runs.count; i++) {
        struct excerpt_run *run = &excerpt->runs.items[i];
        free(run->feeds.items);
        free(run->state.items);
        free(run->fetches.items);
        free(run->targets.items);
    }
    for (size_t i = 0; i < excerpt->held.count; i++) tensor_release(excerpt->held.items[i]);
    free(excerpt->pieces.items);
    free(excerpt->runs.items);
    free(excerpt->inits.items);
    free(excerpt->held.items);
    arena_free(&excerpt->arena);
}

gdbg_status *excerpt_add(struct excerpt *excerpt, enum piece_kind kind, struct edge source, size_t *out) {
    struct excerpt_piece piece = {kind, source,
                                  .input_count = kind == PIECE_NODE ? source.node->input_count : kind == PIECE_READ};
    TRY(ARENA_NEW(&excerpt->arena, piece.inputs, piece.input_count));
    if (kind == PIECE_NODE)
        TRY(ARENA_NEW(&excerpt->arena, piece.controls, source.node->control_count + piece.input_count));
    *out = excerpt->pieces.count;
    return VEC_PUSH(&excerpt->pieces, piece);
}

gdbg_status *excerpt_hold(struct excerpt *excerpt, gdbg_tensor *tensor) {
    if (!tensor) return NULL;
    TRY(tensor_fetch(tensor));
    TRY(VEC_PUSH(&excerpt->held, tensor));
    tensor_retain(tensor);
    return NULL;
}

gdbg_status *excerpt_give(struct excerpt *excerpt, piece_value_list *list, size_t piece, gdbg_tensor *value) {
    TRY(excerpt_hold(excerpt, value));
    return VEC_PUSH(list, (struct piece_value){piece, value});
}

gdbg_status *excerpt_end_at(const struct excerpt *excerpt, struct excerpt_run *run, size_t piece) {
    const struct excerpt_piece *end = &excerpt->pieces.items[piece];
    if (end->kind != PIECE_NODE) return VEC_PUSH(&run->fetches, (struct piece_link){piece});
    const struct node *node = end->source.node;
    size_t before = run->fetches.count;
    for (int slot = 0; node_flow(node) != FLOW_SWITCH && slot < node->output_count; slot++) {
        if (dtype_kind(port_element(node->outputs[slot])) != KIND_OPAQUE)
            TRY(VEC_PUSH(&run->fetches, (struct piece_link){piece, slot}));
    }
    return run->fetches.count > before ? NULL : VEC_PUSH(&run->targets, piece);
}

void excerpt_mark_used(const struct excerpt *excerpt, bool *used) {
    for (size_t i = 0; i < excerpt->pieces.count; i++) {
        const struct excerpt_piece *piece = &excerpt->pieces.items[i];
        for (int k = 0; k < piece->input_count; k++) used[piece->inputs[k].piece] = true;
        for (int k = 0; k < piece->control_count; k++) used[piece->controls[k]] = true;
    }
}

static void relink(struct piece_link *links, size_t count, size_t from, struct piece_link to) {
    for (size_t i = 0; i < count; i++) {
        if (links[i].piece == from) links[i] = to;
    }
}

void excerpt_bypass(struct excerpt *excerpt, size_t piece, int input) {
    struct piece_link source = excerpt->pieces.items[piece].inputs[input];
    for (size_t i = 0; i < excerpt->pieces.count; i++)
        relink(excerpt->pieces.items[i].inputs, (size_t)excerpt->pieces.items[i].input_count, piece, source);
    for (size_t i = 0; i < excerpt->runs.count; i++)
        relink(excerpt->runs.items[i].fetches.items, excerpt->runs.items[i].fetches.count, piece, source);
}
