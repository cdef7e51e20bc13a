#include "src/views/fold_rows.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"
#include "runtime/graph/titles.h"

#include <inttypes.h>
#include <stdio.h>

struct bytes fold_item_name(const struct fold_item *item, char suffix[static 12]) {
    const struct tensor_fold *fold = item->fold;
    *suffix = '\0';
    if (fold) {
        const struct graph *function =
            fold->kind == FOLD_CALL && call_is_nameless(fold->caller) ? node_callee(fold->caller, 0) : NULL;
        return function ? function_title(function) : fold->label;
    }
    struct edge tensor = item->entry->tensor;
    const char *key =
        node_is_model_input(tensor.node) && !tensor.node->output_names ? edge_key(tensor) : edge_title(tensor);
    if (key) return bytes_of(key);
    struct edge_name name = edge_name(tensor);
    memcpy(suffix, name.suffix, sizeof name.suffix);
    return bytes_of(name.stem + item->name_start);
}

static void describe_work(const struct tensor_fold *fold, struct fold_words *words) {
    if (fold->kind == FOLD_LOOP)
        snprintf(words->op, sizeof words->op, "loop");
    else if (!fold->output)
        *words->op = '\0';
    else if (fold->op_count == 1)
        snprintf(words->op, sizeof words->op, "%s", fold->chief->op->name);
    else if (fold->product_count == 1)
        snprintf(words->op, sizeof words->op, "%s +%zu", fold->chief->op->name, fold->op_count - 1);
    else
        snprintf(words->op, sizeof words->op, "%zu ops", fold->op_count);
}

struct cells fold_item_cells(const struct folds *folds, const struct fold_item *item, struct fold_words *storage) {
    const struct tensor_fold *fold = item->fold;
    struct edge tensor = item->entry->tensor;
    if (!fold) return (struct cells){edge_title(tensor) ? "output" : tensor.node->op->name, item->entry};
    describe_work(fold, storage);
    if (fold->output && fold->kind != FOLD_LOOP)
        return (struct cells){storage->op, fold->output, .bad_tensors = fold->bad_count};
    bool in_passes = fold->kind == FOLD_LOOP && folds->folding.passes;
    size_t count = in_passes ? fold->child_count : fold->tensor_count;
    snprintf(storage->note, sizeof storage->note, "%zu %s%s", count, in_passes ? "iteration" : "tensor", PLURAL(count));
    return (struct cells){storage->op, &fold->sum, storage->note, fold->bad_count};
}

static bool shows_iteration(const struct folds *folds, const struct fold_item *item) {
    return !item->fold && !folds->folding.passes && dump_entry_iteration(item->entry) >= 0;
}

gdbg_status *fold_table_init(struct fold_table *table, const struct folds *folds) {
    fold_table_free(table);
    table->columns = (struct columns){true, folds->folding.layers ? strlen(LAYERS_TITLE) : 0};
    size_t stride = name_census_stride(folds->items.count);
    for (size_t i = 1; i < folds->items.count; i++) {
        const struct fold_item *item = &folds->items.items[i];
        char suffix[12];
        struct bytes name = fold_item_name(item, suffix);
        struct fold_words words;
        size_t rest = strlen(suffix) + (shows_iteration(folds, item) ? strlen(" #10000") : 0);
        size_t width = FOLDS_INDENT * item->depth + name.size + rest;
        columns_suit(&table->columns, width, fold_item_cells(folds, item, &words));
        if (folds->folding.layers && folds->items.items[item->parent].fold->open)
            table->columns.usual_name = MAX(table->columns.usual_name, width);
        if (i % stride == 0) TRY(name_census_add(&table->names, name));
    }
    return NULL;
}

void fold_table_free(struct fold_table *table) { name_census_free(&table->names); }

void fold_table_draw(const struct fold_table *table, const struct folds *folds, size_t index, bool open, uint64_t start,
                     size_t width, struct row *row) {
    const struct fold_item *item = &folds->items.items[index];
    const struct dump_entry *entry = item->entry;
    bool is_bad = item->fold ? item->fold->bad_count > 0 : !stats_are_finite(&entry->stats);
    bool lines_up = folds->items.items[FOLDS_ROOT].fold->child_count + 1 < folds->items.count;
    SCOPED(row) name = {0};
    row_add(&name, STYLE_QUIET, "%*s%s", (int)(FOLDS_INDENT * (item->depth - 1)), "",
            item->fold ? open ? "▾ " : "▸ "
            : lines_up ? "  "
                       : "");
    char suffix[12];
    struct bytes own = fold_item_name(item, suffix);
    row_add(&name,
            is_bad       ? STYLE_BAD
            : item->fold ? STYLE_HEADING
                         : STYLE_NAME,
            "%.*s%s", (int)own.size, own.data, suffix);
    if (shows_iteration(folds, item)) row_add(&name, STYLE_QUIET, " #%" PRId64, dump_entry_iteration(entry));
    struct fold_words words;
    struct cells cells = fold_item_cells(folds, item, &words);
    cells.time = entry->time - MIN(start, entry->time);
    struct columns columns = columns_fit(table->columns, width);
    columns_draw(&columns, &table->names, &name, 1, cells, row);
}
