#include "src/views/iterators_view.h"

#include "runtime/graph/node_traits.h"
#include "runtime/graph/titles.h"
#include "runtime/kernels/data/iterator.h"
#include "src/views/summary.h"

#include <inttypes.h>

enum { INDENT = 2, COUNT_COLUMN = 30, MOST_STAGES = 200 };

// In the order in which elements pass them. All inputs but the first are indented.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the pipeline, which is limited
static void add_stages(const struct dataset *dataset, const struct cursor *cursor, size_t depth, size_t *count,
                       struct page *page) {
    for (size_t i = 0; i < (cursor ? cursor->inputs.count : dataset->inputs.count); i++) {
        const struct cursor *input = cursor ? cursor->inputs.items[i] : NULL;
        if (input || i < dataset->inputs.count)
            add_stages(input ? input->dataset : dataset->inputs.items[i], input, depth + (i > 0), count, page);
    }
    if (++*count > MOST_STAGES) return;
    SCOPED(text) state = {0};
    if (cursor && dataset->stage->describe) dataset->stage->describe(cursor, &state);
    int64_t given = cursor ? cursor->at.given : 0;
    struct json *json = page_json(page);
    json_open(json, NULL, '{');
    json_text(json, "stage", dataset->stage->name);
    json_text(json, "node", dataset->node->name);
    json_text(json, "function", dataset->functions[0].graph ? dataset->functions[0].graph->name : NULL);
    json_uint(json, "depth", depth);
    json_int(json, "given", given);
    if (dataset->cardinality >= 0) json_int(json, "cardinality", dataset->cardinality);
    json_text(json, "state", state.data);
    json_close(json, '}');

    struct row *row = page_row(page);
    row_pad(row, INDENT * (depth + 1));
    row_add(row, STYLE_OP, "%s  ", dataset->stage->name);
    row_pad(row, COUNT_COLUMN);
    row_add(row, STYLE_PLAIN, "gave %" PRId64, given);
    if (dataset->cardinality >= 0) row_add(row, STYLE_PLAIN, " of %" PRId64, dataset->cardinality);
    if (state.size) row_add(row, STYLE_PLAIN, "; %s", state.data);
    if (dataset->functions[0].graph)
        row_add(row, STYLE_QUIET, "; calls %.*s", BYTES_ARGS(function_title(dataset->functions[0].graph)));
}

static void add_iterator(const struct node *node, const struct iterator *iterator, struct page *page) {
    SCOPED(text) text = {0};
    if (iterator) iterator_type.describe(&iterator->object, &text);
    struct json *json = page_json(page);
    json_open(json, NULL, '{');
    json_text(json, "name", node->name);
    json_text(json, "op", node->op->name);
    json_bool(json, "initialised", iterator != NULL);
    struct row *row = page_row(page);
    row_add_node_name(row, node);
    row_add(row, STYLE_OP, " (%s)", node->op->name);
    if (!iterator)
        row_add(row, STYLE_PLAIN, node_has(node, OP_REQUESTS_CALLS) ? "  not used yet" : "  not initialised");
    if (iterator) {
        if (node_purpose(node) == PURPOSE_ITERATOR) row_add(row, STYLE_PLAIN, "  %s", text_string(&text));
        json_int(json, "given", iterator->root->at.given);
        json_bool(json, "ended", iterator->root->at.ended);
        size_t count = 0;
        json_open(json, "stages", '[');
        add_stages(iterator->root->dataset, iterator->root, 0, &count, page);
        json_close(json, ']');
        if (count > MOST_STAGES) page_say(page, STYLE_QUIET, "  and %zu more stages", count - MOST_STAGES);
        text_truncate(&text, 0);
        if (iterator->last && node_purpose(node) == PURPOSE_ITERATOR) lineage_describe(iterator->last, &text);
        if (text.size) json_text(json, "last", text.data);
        if (text.size) page_say(page, STYLE_PLAIN, "  The last was %s.", text.data);
    }
    json_close(json, '}');
}

// A node that has run several times is shown with its latest.
static gdbg_status *add_local_iterators(const struct store *locals, struct page *page) {
    AUTO_FREE node_list shown = {0};
    for (size_t i = store_slot_count(locals); i-- > 0;) {
        resource_id id = store_id_at(locals, i);
        if (!iterator_peek(locals, id) || node_list_has(&shown, store_owner(locals, id))) continue;
        TRY(VEC_PUSH(&shown, store_owner(locals, id)));
        add_iterator(store_owner(locals, id), iterator_peek(locals, id), page);
    }
    return NULL;
}

gdbg_status *iterators_view(struct session *session, const struct run *run, struct page *page) {
    const struct model *model = session_model(session);
    struct store *store = session_env(session)->store;
    json_open(page_json(page), "iterators", '[');
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        if (node_purpose(node) != PURPOSE_ITERATOR || node->defect || !node_attr(node, "shared_name")) continue;
        resource_id slot = 0;
        TRY(iterator_slot(store, node, &slot));
        add_iterator(node, iterator_peek(store, slot), page);
    }
    if (run) TRY(add_local_iterators(run_store_of(run, -1), page));
    json_close(page_json(page), ']');
    if (page_row_count(page) == 0) page_say(page, STYLE_PLAIN, "There are no iterators here.");
    return NULL;
}
