#include "src/panes/tree.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "src/debugger/queries.h"
#include "src/panes/outline.h"
#include "src/panes/preview.h"
#include "src/views/tensor_list.h"

enum { SMALL_MODEL = 20 }; // nodes, of which none need be hidden

const char *const tree_order_names[ORDER_COUNT] = {"time", "name", "op", "size", "magnitude"};

struct tree {
    struct listing listing;
    struct recorder *recorder; // keeps the dump
    const struct dump *dump;
    index_list chosen;
    char *filter; // that chose them, or NULL
    struct tree_shape shape;
    struct layer_map map;
    struct outline outline;
    struct outline spare; // the last that was whole and in order, for when the user turns back to it
    bool is_whole;        // and in order
    edge_list tensors;    // by entry: a dump that grows moves its entries, and the next tree still needs these
    uintptr_t entries_were_at;
};

// Choosing and sorting

static gdbg_status *test_entry(const struct regex *regex, const struct dump_entry *entry, struct text *name,
                               bool *matches) {
    text_truncate(name, 0);
    text_add_edge_name(name, entry->tensor);
    TRY(text_status(name));
    TRY(regex_test(regex, text_bytes(name), matches));
    const struct node *node = entry->tensor.node;
    if (!*matches && node->scope) TRY(regex_test(regex, bytes_of(node->scope), matches));
    return *matches ? NULL : regex_test(regex, bytes_of(node->op->name), matches);
}

static gdbg_status *narrow(const struct tree *tree, struct tree_shape shape, index_list *out) {
    enum { UNTESTED, MISSES, MATCHES };
    AUTO_FREE uint8_t *verdicts = NULL; // for each node's first output, since a loop repeats them
    TRY(NEW(verdicts, tree->dump->model->nodes.count));
    SCOPED(text) name = {0};
    for (size_t i = 0; i < (shape.chosen ? tree->chosen.count : tree->dump->entries.count); i++) {
        size_t index = shape.chosen ? tree->chosen.items[i] : i;
        const struct dump_entry *entry = &tree->dump->entries.items[index];
        uint8_t untested = UNTESTED, *verdict = entry->tensor.slot == 0 ? &verdicts[entry->tensor.node->id] : &untested;
        bool matches = !shape.regex || *verdict == MATCHES;
        if (shape.regex && *verdict == UNTESTED) TRY(test_entry(shape.regex, entry, &name, &matches));
        *verdict = matches ? MATCHES : MISSES;
        if (matches) TRY(VEC_PUSH(out, index));
    }
    return NULL;
}

// Sizes and magnitudes come largest first.
static int compare_entries(const void *a, const void *b, void *context) {
    const struct tree *tree = context;
    const struct dump_entry *x = &tree->dump->entries.items[*(const size_t *)a];
    const struct dump_entry *y = &tree->dump->entries.items[*(const size_t *)b];
    int in_time = (x > y) - (x < y), order = in_time;
    switch (tree->shape.order) {
    case ORDER_NAME: order = edge_name_compare(x->tensor, y->tensor, strverscmp); break;
    case ORDER_OP: order = strcmp(x->tensor.node->op->name, y->tensor.node->op->name); break;
    case ORDER_SIZE: order = (x->size < y->size) - (x->size > y->size); break;
    case ORDER_MAGNITUDE:
        order = (stats_magnitude(&x->stats) < stats_magnitude(&y->stats)) -
                (stats_magnitude(&x->stats) > stats_magnitude(&y->stats));
        break;
    default: break;
    }
    if (!order) return in_time;
    return tree->shape.reversed ? -order : order;
}

// Rows

static size_t item_at_cursor(const struct tree *tree) { return outline_item_at(&tree->outline, tree->listing.cursor); }

// Puts the cursor on an item, or on the fold that hides it.
static void point_at(struct tree *tree, size_t item) {
    tree->listing.count = tree->outline.row_count;
    tree->listing.cursor = outline_row_of(&tree->outline, item);
}

static void show_item(struct tree *tree, size_t item) {
    outline_reveal(&tree->outline, item);
    point_at(tree, item);
}

static size_t item_of(const struct tree *tree, const struct dump_entry *entry) {
    return entry ? outline_find_entry(&tree->outline, (size_t)(entry - tree->dump->entries.items)) : FOLDS_ROOT;
}

// Plumbing that was searched for is listed if nothing else matches.
static gdbg_status *build_outline(struct tree *tree, struct folding folding) {
    struct tree_shape shape = tree->shape;
    AUTO_FREE index_list entries = {0};
    TRY(narrow(tree, shape, &entries));
    if (entries.count && (shape.order != ORDER_TIME || shape.reversed))
        qsort_r(entries.items, entries.count, sizeof *entries.items, compare_entries, tree);
    TRY(outline_build(&tree->outline, folding, &tree->map, tree->dump, entries.items, entries.count));
    if (tree->outline.row_count || !entries.count) return NULL;
    folding.plumbing = true;
    return outline_build(&tree->outline, folding, &tree->map, tree->dump, entries.items, entries.count);
}

// Once the rows are a choice or in another order, a fold for each layer or pass would hide one tensor or so.
static gdbg_status *reshape(struct tree *tree, struct tree_shape shape) {
    bool narrowed = shape.regex || shape.chosen, is_whole = !narrowed && shape.order == ORDER_TIME && !shape.reversed;
    struct folding folding = {is_whole && shape.layers, shape.plumbing || shape.chosen, is_whole, !is_whole,
                              debugger_state(shell_debugger(tree->listing.shell)).in_run};
    struct folding spared = tree->spare.folds.folding;
    bool returns =
        is_whole && tree->spare.row_count && spared.layers == folding.layers && spared.plumbing == folding.plumbing;
    if (tree->is_whole || returns) {
        struct outline outline = tree->spare;
        tree->spare = tree->outline;
        tree->outline = outline;
        if (!tree->is_whole) outline_free(&tree->spare);
    }
    tree->shape = shape;
    tree->is_whole = is_whole;
    tree->listing.count = tree->listing.cursor = 0;
    if (!returns) TRY(build_outline(tree, folding));
    point_at(tree, FOLDS_ROOT);
    return NULL;
}

gdbg_status *tree_reshape(struct listing *listing, struct tree_shape shape) {
    struct tree *tree = (struct tree *)listing;
    bool resorted = shape.order != tree->shape.order || shape.reversed != tree->shape.reversed;
    bool refolded = shape.layers != tree->shape.layers, replumbed = shape.plumbing != tree->shape.plumbing;
    shape.chosen &= tree->shape.chosen;
    if (!listing->count || resorted) return reshape(tree, shape);
    const struct fold_item *item = outline_item(&tree->outline, item_at_cursor(tree));
    const struct dump_entry *kept =
        item->fold && item->fold->output && !outline_is_open(&tree->outline, item_at_cursor(tree)) ? item->fold->output
                                                                                                   : item->entry;
    uint64_t key = item->fold ? item->fold->key : 0;
    TRY(reshape(tree, shape));
    if (replumbed && tree->is_whole) TRY(outline_imitate(&tree->outline, &tree->spare));
    size_t found = key && replumbed ? outline_find_fold(&tree->outline, key) : FOLDS_ROOT;
    for (; replumbed && !found && kept < tree->dump->entries.items + tree->dump->entries.count; kept++)
        found = item_of(tree, kept);
    if (!replumbed) found = item_of(tree, kept);
    (key || refolded || replumbed ? point_at : show_item)(tree, found);
    return NULL;
}

struct tree_shape tree_shape(const struct listing *listing) {
    return ((const struct tree *)listing)->shape;
}

bool tree_has_bad(const struct listing *listing) {
    return listing->count && outline_item(&((const struct tree *)listing)->outline, FOLDS_ROOT)->fold->bad_count;
}

bool tree_is_on_fold(const struct listing *listing, bool *is_open) {
    const struct tree *tree = (const struct tree *)listing;
    *is_open = listing->count && outline_is_open(&tree->outline, item_at_cursor(tree));
    return listing->count && outline_item(&tree->outline, item_at_cursor(tree))->fold;
}

void tree_toggle_folds(struct listing *listing) {
    struct tree *tree = (struct tree *)listing;
    if (!listing->count) return;
    size_t item = item_at_cursor(tree);
    outline_set_all_open(&tree->outline, listing->count < tree->outline.folds.items.count - 1);
    point_at(tree, item);
}

// The listing

// The tensors next to an item, from top to bottom and round the ends.
static size_t neighbour(const struct tree *tree, size_t from, bool bad_only, int direction) {
    size_t first = FOLDS_ROOT, last = FOLDS_ROOT, before = FOLDS_ROOT;
    bool passed = false;
    for (size_t at = folds_next(&tree->outline.folds, FOLDS_ROOT, true); at != FOLDS_ROOT;) {
        const struct fold_item *item = outline_item(&tree->outline, at);
        if (at == from) before = last;
        if (!item->fold && !(bad_only && stats_are_finite(&item->entry->stats))) {
            if (passed && direction > 0) return at;
            first = first ? first : at;
            last = at;
        }
        passed |= at == from;
        at = folds_next(&tree->outline.folds, at, true);
    }
    if (direction > 0) return first;
    return before ? before : last;
}

// Every tensor that is listed matches the regex.
static bool find(struct listing *listing, const struct regex *regex, int direction) {
    struct tree *tree = (struct tree *)listing;
    size_t found = listing->count ? neighbour(tree, item_at_cursor(tree), !regex, direction) : FOLDS_ROOT;
    if (found != FOLDS_ROOT) show_item(tree, found);
    return found != FOLDS_ROOT;
}

static gdbg_status *walk(struct listing *listing, int direction, bool *handled) {
    struct tree *tree = (struct tree *)listing;
    size_t at = item_at_cursor(tree);
    if (at == FOLDS_ROOT) return NULL;
    const struct fold_item *item = outline_item(&tree->outline, at);
    bool is_open = outline_is_open(&tree->outline, at);
    if (direction < 0 && !is_open)
        at = item->parent;
    else if (item->fold)
        outline_set_open(&tree->outline, at, direction ? direction > 0 : !is_open);
    else
        return NULL;
    if (at != FOLDS_ROOT) point_at(tree, at);
    *handled = true;
    return NULL;
}

static void draw_heading(const struct listing *listing, size_t width, struct row *row) {
    const struct outline *outline = &((const struct tree *)listing)->outline;
    struct columns columns = columns_fit(outline->table.columns, width);
    bool has_layers = outline->folds.folding.layers && listing->count &&
                      outline_item(outline, FOLDS_ROOT)->fold->tensor_count + 1 < outline->folds.items.count;
    columns_draw_heading(&columns, has_layers ? LAYERS_TITLE : "tensor", row);
}

static void draw(const struct listing *listing, size_t index, size_t width, struct row *row) {
    const struct tree *tree = (const struct tree *)listing;
    const struct outline *outline = &tree->outline;
    size_t item = outline_item_at(outline, index);
    fold_table_draw(&outline->table, &outline->folds, item, outline_is_open(outline, item),
                    tree->dump->entries.items[0].time, width, row);
}

static struct pick pick(const struct listing *listing, size_t index) {
    const struct outline *outline = &((const struct tree *)listing)->outline;
    return pick_from_item(outline_item(outline, outline_item_at(outline, index)));
}

static void summarise(const struct listing *listing, struct row *row) {
    const struct tree *tree = (const struct tree *)listing;
    const struct tensor_fold *all =
        listing->count ? outline_item(&tree->outline, FOLDS_ROOT)->fold : &(struct tensor_fold){0};
    size_t hidden = tree->outline.folds.hidden_count;
    size_t total = tree->shape.regex || tree->shape.chosen ? tree->dump->entries.count : all->tensor_count;
    if (all->tensor_count < total) row_add(row, STYLE_PLAIN, "%zu of ", all->tensor_count);
    row_add(row, STYLE_PLAIN, "%zu tensor%s", total, PLURAL(total));
    if (tree->shape.chosen && tree->filter)
        row_add(row, STYLE_PLAIN, " pass%s %s", all->tensor_count == 1 ? "es" : "", tree->filter);
    if (all->bad_count && (all->bad_count < all->tensor_count || !tree->filter || !tree->shape.chosen)) {
        row_add(row, STYLE_PLAIN, ", ");
        row_add(row, STYLE_BAD, "%zu with NaN or Inf", all->bad_count);
    }
    if (tree->shape.order != ORDER_TIME || tree->shape.reversed)
        row_add(row, STYLE_PLAIN, ", by %s%s", tree_order_names[tree->shape.order],
                tree->shape.reversed ? ", reversed" : "");
    if (hidden) row_add(row, STYLE_QUIET, "; plumbing is hidden (. shows %zu more)", hidden);
}

static gdbg_status *describe(const struct listing *listing, size_t width, size_t height, struct page *page) {
    const struct tree *tree = (const struct tree *)listing;
    if (listing->count)
        preview_describe_item(listing->shell, &tree->outline.folds, item_at_cursor(tree), width, height, page);
    return NULL;
}

static const struct outline *outline_of(const struct listing *listing) {
    return &((const struct tree *)listing)->outline;
}

static void tree_free(struct listing *listing) {
    struct tree *tree = (struct tree *)listing;
    recorder_release(tree->recorder);
    free(tree->chosen.items);
    free(tree->filter);
    layer_map_free(&tree->map);
    outline_free(&tree->outline);
    outline_free(&tree->spare);
    free(tree->tensors.items);
    free(tree);
}

static const struct listing_class tree_class = {draw_heading, draw, pick,     summarise, tree_free,
                                                walk,         find, describe, outline_of};

// The fold that `earlier` has its cursor on, or the first execution of that tensor. Each of `inspect`'s runs has a
// model of its own.
static size_t counterpart(const struct tree *tree, const struct tree *earlier) {
    if (!earlier->listing.count) return FOLDS_ROOT;
    const struct fold_item *item = outline_item(&earlier->outline, item_at_cursor(earlier));
    if (item->fold) return outline_find_fold(&tree->outline, item->fold->key);
    struct edge wanted =
        earlier->tensors.items[((uintptr_t)item->entry - earlier->entries_were_at) / sizeof *item->entry];
    for (size_t i = 0; i < tree->tensors.count; i++) {
        struct edge tensor = tree->tensors.items[i];
        size_t found = outline_find_entry(&tree->outline, i);
        if (found && tensor.slot == wanted.slot && strcmp(tensor.node->name, wanted.node->name) == 0) return found;
    }
    return FOLDS_ROOT;
}

static gdbg_status *note_tensors(struct tree *tree) {
    const struct dump *dump = tree->dump;
    tree->entries_were_at = (uintptr_t)dump->entries.items;
    TRY(VEC_RESERVE(&tree->tensors, dump->entries.count));
    for (size_t i = 0; i < dump->entries.count; i++)
        tree->tensors.items[tree->tensors.count++] = dump->entries.items[i].tensor;
    return NULL;
}

static gdbg_status *take_choice(struct tree *tree, const struct tensors_topic *topic, struct tree_shape *shape) {
    static const enum tree_order orders[] = {
        [SORT_TIME] = ORDER_TIME, [SORT_SIZE] = ORDER_SIZE, [SORT_OP] = ORDER_OP, [SORT_NAME] = ORDER_NAME};
    shape->chosen = topic->filter || topic->count < tree->dump->entries.count;
    if (shape->chosen || topic->sort_key != SORT_TIME || topic->reverse)
        *shape = (struct tree_shape){orders[topic->sort_key], topic->reverse != (topic->sort_key == SORT_SIZE),
                                     shape->layers, shape->plumbing, shape->chosen};
    if (!shape->chosen) return NULL;
    if (topic->filter) TRY(ALLOCATED(tree->filter = memory_string(bytes_of(topic->filter))));
    TRY(VEC_RESERVE(&tree->chosen, topic->count));
    memory_copy(tree->chosen.items, topic->entries, topic->count * sizeof *topic->entries);
    tree->chosen.count = topic->count;
    return NULL;
}

gdbg_status *tree_new(struct shell *shell, const struct tensors_topic *topic, const struct listing *earlier,
                      struct listing **out) {
    struct tree *tree = NULL;
    TRY(NEW(tree, 1));
    AUTO(listing) listing = &tree->listing;
    *listing = (struct listing){&tree_class, shell};
    TRY(debugger_dump(shell_debugger(shell), &tree->dump));
    tree->recorder = debugger_hold_dump(shell_debugger(shell));
    TRY(layer_map_init(&tree->map, tree->dump->model));
    TRY(note_tensors(tree));
    struct tree_shape shape = earlier ? tree_shape(earlier) : (struct tree_shape){.layers = true};
    if (!earlier) shape.plumbing = tree->dump->model->nodes.count <= SMALL_MODEL;
    shape.chosen = false;
    if (topic && topic->dump == tree->dump) TRY(take_choice(tree, topic, &shape));
    TRY(reshape(tree, shape));
    const struct tree *before = (const struct tree *)earlier;
    if (before && tree->is_whole)
        TRY(outline_imitate(&tree->outline, before->is_whole ? &before->outline : &before->spare));
    if (shape.chosen && tree->chosen.count)
        show_item(tree, neighbour(tree, FOLDS_ROOT, false, 1));
    else if (!before && debugger_state(shell_debugger(shell)).stop == STOP_FILTER && tree_has_bad(listing))
        show_item(tree, neighbour(tree, FOLDS_ROOT, true, 1));
    else
        point_at(tree, before ? counterpart(tree, before) : FOLDS_ROOT);
    *out = STEAL(listing);
    return NULL;
}
