#include "src/panes/tree.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "src/debugger/queries.h"
#include "src/panes/preview.h"
#include "src/views/folds.h"
#include "src/views/tensor_list.h"

#include <math.h>

const char *const tree_order_names[ORDER_COUNT] = {"time", "name", "op", "size", "magnitude"};

struct tree {
    struct listing listing;
    struct recorder *recorder; // keeps the dump
    const struct dump *dump;
    index_list chosen;
    char *filter; // that chose them, or NULL
    struct tree_shape shape;
    struct folds folds;
    VEC(struct edge) tensors; // by item: a dump that grows moves its entries, and the next tree still needs these
    index_list rows;          // the items that no closed fold hides; it has room for all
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

static double magnitude_of(const struct tensor_stats *stats) {
    if (!stats_are_finite(stats)) return INFINITY;
    return stats_finite_count(stats) ? fmax(fabs(stats->min), fabs(stats->max)) : -1;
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
        order =
            (magnitude_of(&x->stats) < magnitude_of(&y->stats)) - (magnitude_of(&x->stats) > magnitude_of(&y->stats));
        break;
    default: break;
    }
    if (!order) return in_time;
    return tree->shape.reversed ? -order : order;
}

// Rows

static size_t item_at_cursor(const struct tree *tree) {
    return tree->listing.cursor < tree->listing.count ? tree->rows.items[tree->listing.cursor] : FOLDS_ROOT;
}

// Lists the rows afresh, with the cursor on an item whose folds are opened for it.
static void show_item(struct tree *tree, size_t shown) {
    const struct fold_item *items = tree->folds.items.items;
    for (size_t at = items[shown].parent; at != FOLDS_ROOT; at = items[at].parent) items[at].fold->open = true;
    tree->rows.count = tree->listing.cursor = 0;
    for (size_t at = items[FOLDS_ROOT].first_child; at != FOLDS_ROOT;
         at = folds_next(&tree->folds, at, items[at].fold && items[at].fold->open)) {
        if (at == shown) tree->listing.cursor = tree->rows.count;
        tree->rows.items[tree->rows.count++] = at;
    }
    tree->listing.count = tree->rows.count;
}

// Keeps the cursor on `kept`, which may be NULL, or unless it is `revealed` on the fold that hides it.
static gdbg_status *reshape(struct tree *tree, struct tree_shape shape, const struct dump_entry *kept, bool revealed) {
    tree->shape = shape;
    tree->listing.count = tree->rows.count = tree->tensors.count = 0;
    AUTO_FREE index_list entries = {0};
    TRY(narrow(tree, shape, &entries));
    if (entries.count && (shape.order != ORDER_TIME || shape.reversed))
        qsort_r(entries.items, entries.count, sizeof *entries.items, compare_entries, tree);
    // Once the rows are a choice or in another order, a fold for each pass would hide one tensor or so.
    bool narrowed = shape.regex || shape.chosen;
    struct folding folding = {!narrowed && shape.order == ORDER_TIME, shape.scopes, narrowed};
    TRY(folds_build(&tree->folds, folding, tree->dump, entries.items, entries.count));
    size_t count = tree->folds.items.count, shown = FOLDS_ROOT;
    TRY(VEC_RESERVE(&tree->rows, count));
    TRY(VEC_RESERVE(&tree->tensors, count));
    for (size_t i = 0; i < count; i++) {
        const struct fold_item *item = &tree->folds.items.items[i];
        tree->tensors.items[tree->tensors.count++] = item->entry ? item->entry->tensor : (struct edge){0};
        if (!item->fold && item->entry == kept) shown = i;
    }
    show_item(tree, revealed ? shown : folds_visible_holder(&tree->folds, shown));
    return NULL;
}

gdbg_status *tree_reshape(struct listing *listing, struct tree_shape shape) {
    struct tree *tree = (struct tree *)listing;
    bool resorted = shape.order != tree->shape.order || shape.reversed != tree->shape.reversed;
    shape.chosen &= tree->shape.chosen;
    if (!listing->count || resorted) return reshape(tree, shape, NULL, false);
    const struct fold_item *item = &tree->folds.items.items[item_at_cursor(tree)];
    return reshape(tree, shape, item->entry, !item->fold && shape.scopes == tree->shape.scopes);
}

struct tree_shape tree_shape(const struct listing *listing) {
    return ((const struct tree *)listing)->shape;
}

bool tree_has_bad(const struct listing *listing) {
    return listing->count && ((const struct tree *)listing)->folds.items.items[FOLDS_ROOT].fold->bad_count;
}

void tree_toggle_folds(struct listing *listing) {
    struct tree *tree = (struct tree *)listing;
    if (!listing->count) return;
    bool opening = listing->count < tree->folds.items.count - 1;
    for (size_t i = 0; i < tree->folds.items.count; i++) {
        if (tree->folds.items.items[i].fold) tree->folds.items.items[i].fold->open = opening;
    }
    show_item(tree, folds_visible_holder(&tree->folds, item_at_cursor(tree)));
}

// The listing

// The tensors next to an item, from top to bottom and round the ends.
static size_t neighbour(const struct tree *tree, size_t from, bool bad_only, int direction) {
    size_t first = FOLDS_ROOT, last = FOLDS_ROOT, before = FOLDS_ROOT;
    bool passed = false;
    for (size_t at = folds_next(&tree->folds, FOLDS_ROOT, true); at != FOLDS_ROOT;) {
        const struct fold_item *item = &tree->folds.items.items[at];
        if (at == from) before = last;
        if (!item->fold && !(bad_only && stats_are_finite(&item->entry->stats))) {
            if (passed && direction > 0) return at;
            first = first ? first : at;
            last = at;
        }
        passed |= at == from;
        at = folds_next(&tree->folds, at, true);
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
    const struct fold_item *item = &tree->folds.items.items[at];
    if (direction < 0 && !(item->fold && item->fold->open))
        at = item->parent;
    else if (item->fold)
        item->fold->open = direction ? direction > 0 : !item->fold->open;
    else
        return NULL;
    if (at != FOLDS_ROOT) show_item(tree, at);
    *handled = true;
    return NULL;
}

static void draw_heading(const struct listing *listing, size_t width, struct row *row) {
    struct columns columns = columns_fit(((const struct tree *)listing)->folds.columns, width);
    columns_draw_heading(&columns, "tensor", row);
}

static void draw(const struct listing *listing, size_t index, size_t width, struct row *row) {
    const struct tree *tree = (const struct tree *)listing;
    folds_draw_item(&tree->folds, tree->rows.items[index], tree->dump->entries.items[0].time, width, row);
}

static struct pick pick(const struct listing *listing, size_t index) {
    const struct tree *tree = (const struct tree *)listing;
    const struct fold_item *item = &tree->folds.items.items[tree->rows.items[index]];
    return item->fold ? (struct pick){0}
                      : (struct pick){item->entry->tensor.node, item->entry->tensor.slot, item->entry};
}

static void summarise(const struct listing *listing, struct row *row) {
    const struct tree *tree = (const struct tree *)listing;
    const struct tensor_fold *all =
        listing->count ? tree->folds.items.items[FOLDS_ROOT].fold : &(struct tensor_fold){0};
    size_t total = tree->dump->entries.count;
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
}

static gdbg_status *describe(const struct listing *listing, size_t width, size_t height, struct page *page) {
    static const char *const kinds[] = {[FOLD_SCOPE] = "name scope",
                                        [FOLD_MODULE] = "module",
                                        [FOLD_CALL] = "call",
                                        [FOLD_LOOP] = "loop",
                                        [FOLD_PASS] = "pass of a loop"};
    const struct tree *tree = (const struct tree *)listing;
    if (!listing->count) return NULL;
    const struct tensor_fold *fold = tree->folds.items.items[item_at_cursor(tree)].fold;
    if (!fold) {
        preview_describe(listing->shell, listing_pick(listing), width, height, page);
        return NULL;
    }
    row_add(page_row(page), STYLE_HEADING, "%.*s", BYTES_ARGS(fold->label));
    page_say(page, STYLE_PLAIN, "A %s with %zu tensor%s. Enter %s it.", kinds[fold->kind], fold->tensor_count,
             PLURAL(fold->tensor_count), fold->open ? "closes" : "opens");
    if (fold->bad_count)
        page_say(page, STYLE_BAD, "%zu of them hold%s NaN or Inf.", fold->bad_count, fold->bad_count == 1 ? "s" : "");
    return NULL;
}

static void tree_free(struct listing *listing) {
    struct tree *tree = (struct tree *)listing;
    recorder_release(tree->recorder);
    free(tree->chosen.items);
    free(tree->filter);
    folds_free(&tree->folds);
    free(tree->tensors.items);
    free(tree->rows.items);
    free(tree);
}

static const struct listing_class tree_class = {draw_heading, draw, pick, summarise, tree_free, walk, find, describe};

// The first execution of the tensor that `earlier` has its cursor on. Each of `inspect`'s runs has a model of its own.
static const struct dump_entry *counterpart(const struct tree *tree, const struct tree *earlier) {
    if (!earlier || !earlier->listing.count) return NULL;
    struct edge wanted = earlier->tensors.items[item_at_cursor(earlier)];
    for (size_t i = 0; i < tree->dump->entries.count; i++) {
        struct edge tensor = tree->dump->entries.items[i].tensor;
        if (tensor.slot == wanted.slot && strcmp(tensor.node->name, wanted.node->name) == 0)
            return &tree->dump->entries.items[i];
    }
    return NULL;
}

static gdbg_status *take_choice(struct tree *tree, const struct tensors_topic *topic, struct tree_shape *shape) {
    static const enum tree_order orders[] = {
        [SORT_TIME] = ORDER_TIME, [SORT_SIZE] = ORDER_SIZE, [SORT_OP] = ORDER_OP, [SORT_NAME] = ORDER_NAME};
    shape->chosen = topic->filter || topic->count < tree->dump->entries.count;
    if (shape->chosen || topic->sort_key != SORT_TIME || topic->reverse)
        *shape = (struct tree_shape){orders[topic->sort_key], topic->reverse != (topic->sort_key == SORT_SIZE),
                                     shape->scopes, shape->chosen};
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
    struct tree_shape shape =
        earlier ? tree_shape(earlier) : (struct tree_shape){.scopes = model_has_modules(tree->dump->model)};
    shape.chosen = false;
    if (topic && topic->dump == tree->dump) TRY(take_choice(tree, topic, &shape));
    TRY(reshape(tree, shape, shape.chosen ? NULL : counterpart(tree, (const struct tree *)earlier), false));
    if (shape.chosen && tree->chosen.count && !listing_pick(listing).node)
        show_item(tree, neighbour(tree, FOLDS_ROOT, false, 1));
    *out = STEAL(listing);
    return NULL;
}
