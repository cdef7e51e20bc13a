#include "src/panes/outline.h"

// The tree of places. Cell 1 is its root, and the children of cell i are 2i and 2i + 1.

static struct outline_cell read_cell(const struct outline *outline, size_t index) {
    if (outline->cells[index].era == outline->era) return outline->cells[index];
    return outline->were_closed ? outline->all_closed[index] : (struct outline_cell){0};
}

static struct outline_cell *own_cell(struct outline *outline, size_t index) {
    outline->cells[index] = read_cell(outline, index);
    outline->cells[index].era = outline->era;
    return &outline->cells[index];
}

// `size` is the number of places under the cell.
static void recount(struct outline *outline, size_t index, size_t size, int more_covers) {
    struct outline_cell *cell = own_cell(outline, index);
    cell->covers = (uint8_t)(cell->covers + more_covers);
    if (cell->covers || size == 1)
        cell->hidden = cell->covers ? (uint32_t)size : 0;
    else
        cell->hidden = read_cell(outline, 2 * index).hidden + read_cell(outline, 2 * index + 1).hidden;
}

static void count_rows(struct outline *outline) {
    outline->row_count = outline->folds.items.count - 1 - read_cell(outline, 1).hidden;
}

static void cover(struct outline *outline, struct outline_span span, int change) {
    size_t left = outline->leaf_count + span.place + 1, right = outline->leaf_count + span.end;
    size_t first = left, last = right - 1;
    for (size_t size = 1; first; size *= 2, left /= 2, right /= 2, first /= 2, last /= 2) {
        if (left < right && left % 2) recount(outline, left++, size, change);
        if (left < right && right % 2) recount(outline, --right, size, change);
        recount(outline, first, size, 0);
        recount(outline, last, size, 0);
    }
    count_rows(outline);
}

size_t outline_item_at(const struct outline *outline, size_t row) {
    if (row >= outline->row_count) return FOLDS_ROOT;
    size_t index = 1;
    for (size_t half = outline->leaf_count / 2; half; half /= 2) {
        index *= 2;
        size_t shown = half - read_cell(outline, index).hidden;
        if (row < shown) continue;
        row -= shown;
        index++;
    }
    return outline->items[index - outline->leaf_count];
}

size_t outline_row_of(const struct outline *outline, size_t item) {
    if (item == FOLDS_ROOT) return 0;
    for (size_t at = outline_item(outline, item)->parent; at != FOLDS_ROOT; at = outline_item(outline, at)->parent) {
        if (!outline_is_open(outline, at)) item = at;
    }
    size_t row = 0;
    for (size_t index = outline->leaf_count + outline->spans[item].place, size = 1; index > 1; index /= 2, size *= 2) {
        if (index % 2) row += size - read_cell(outline, index - 1).hidden;
    }
    return row;
}

// Folds

bool outline_is_open(const struct outline *outline, size_t item) {
    return outline_item(outline, item)->fold && !read_cell(outline, item).is_closed;
}

static void set_open(struct outline *outline, size_t item, bool open) {
    if (item == FOLDS_ROOT || !outline_item(outline, item)->fold || outline_is_open(outline, item) == open) return;
    own_cell(outline, item)->is_closed = !open;
    cover(outline, outline->spans[item], open ? -1 : 1);
}

void outline_set_open(struct outline *outline, size_t item, bool open) {
    set_open(outline, item, open);
    for (const struct fold_item *at = outline_item(outline, item); open && at->fold && at->fold->child_count == 1;) {
        set_open(outline, at->first_child, true);
        at = outline_item(outline, at->first_child);
    }
    while (!open && item != FOLDS_ROOT) {
        item = outline_item(outline, item)->parent;
        const struct tensor_fold *holder = outline_item(outline, item)->fold;
        if (holder->child_count > 1 || holder->open) return;
        set_open(outline, item, false);
    }
}

void outline_set_all_open(struct outline *outline, bool open) {
    if (!outline->cells) return;
    outline->era++;
    outline->were_closed = !open;
    count_rows(outline);
}

void outline_reveal(struct outline *outline, size_t item) {
    while (item != FOLDS_ROOT) set_open(outline, item = outline_item(outline, item)->parent, true);
}

static struct bytes key_of(const struct tensor_fold *fold) {
    return (struct bytes){(const char *)&fold->key, sizeof fold->key};
}

gdbg_status *outline_imitate(struct outline *outline, const struct outline *other) {
    SCOPED(strmap) changed = {0};
    for (size_t i = 1; other->cells && i < other->folds.items.count; i++) {
        struct tensor_fold *fold = outline_item(other, i)->fold;
        if (fold && fold->open != outline_is_open(other, i)) TRY(strmap_put(&changed, key_of(fold), fold));
    }
    for (size_t i = 1; changed.count && i < outline->folds.items.count; i++) {
        const struct tensor_fold *fold = outline_item(outline, i)->fold;
        const struct tensor_fold *like = fold ? strmap_get(&changed, key_of(fold)) : NULL;
        if (like) set_open(outline, i, !like->open);
    }
    return NULL;
}

size_t outline_find_entry(const struct outline *outline, size_t entry) {
    return entry < outline->entry_count ? outline->entry_items[entry] : FOLDS_ROOT;
}

size_t outline_find_fold(const struct outline *outline, uint64_t key) {
    for (size_t i = 1; i < outline->folds.items.count; i++) {
        if (outline_item(outline, i)->fold && outline_item(outline, i)->fold->key == key) return i;
    }
    return FOLDS_ROOT;
}

// Building

static gdbg_status *place_items(struct outline *outline, const struct dump *dump) {
    const struct folds *folds = &outline->folds;
    TRY(NEW(outline->spans, folds->items.count));
    TRY(NEW(outline->items, folds->items.count));
    TRY(NEW(outline->entry_items, dump->entries.count));
    outline->entry_count = dump->entries.count;
    size_t place = 0;
    for (size_t at = folds_next(folds, FOLDS_ROOT, true); at != FOLDS_ROOT; at = folds_next(folds, at, true)) {
        outline->items[place] = at;
        outline->spans[at] = (struct outline_span){place, place + 1};
        place++;
    }
    for (size_t at = folds->items.count - 1; at != FOLDS_ROOT; at--) { // a fold comes before all that it holds
        const struct fold_item *item = outline_item(outline, at);
        outline->spans[item->parent].end = MAX(outline->spans[item->parent].end, outline->spans[at].end);
        if (!item->fold) outline->entry_items[item->entry - dump->entries.items] = at;
    }
    return NULL;
}

static gdbg_status *set_first_state(struct outline *outline) {
    size_t count = outline->folds.items.count;
    for (outline->leaf_count = 1; outline->leaf_count < count;) outline->leaf_count *= 2;
    AUTO_FREE struct outline_cell *cells = NULL;
    TRY(NEW(cells, 2 * outline->leaf_count));
    TRY(NEW(outline->cells, 2 * outline->leaf_count));
    for (size_t i = 1; i < count; i++) set_open(outline, i, false);
    outline->all_closed = outline->cells;
    outline->cells = STEAL(cells);
    outline_set_all_open(outline, false);
    for (size_t i = 1; i < count; i++) {
        const struct tensor_fold *fold = outline_item(outline, i)->fold;
        if (fold && fold->open) set_open(outline, i, true);
    }
    return NULL;
}

gdbg_status *outline_build(struct outline *outline, struct folding folding, const struct layer_map *map,
                           const struct dump *dump, const size_t *entries, size_t count) {
    outline_free(outline);
    gdbg_status *problem = folds_build(&outline->folds, folding, map, dump, entries, count);
    if (!problem) problem = fold_table_init(&outline->table, &outline->folds);
    if (!problem) problem = place_items(outline, dump);
    if (!problem) problem = set_first_state(outline);
    if (problem) outline_free(outline);
    return problem;
}

void outline_free(struct outline *outline) {
    folds_free(&outline->folds);
    fold_table_free(&outline->table);
    free(outline->spans);
    free(outline->items);
    free(outline->entry_items);
    free(outline->cells);
    free(outline->all_closed);
    *outline = (struct outline){0};
}
