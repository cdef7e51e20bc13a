#include "src/views/layer_summary.h"

#include "base/number.h"
#include "src/views/fold_rows.h"

#include <math.h>

enum { INPUTS_SHOWN = 3, FIRST_SHOWN = 4, LAST_SHOWN = 5, MOST_SHOWN = 15 };

// One item, or a stretch of them that is summed up.
struct summary_row {
    const struct fold_item *item; // the first
    size_t depth, item_count, bad_count;
    bool is_shown;
    struct dump_entry sum;
};

struct layer_summary {
    struct layer_map map;
    struct folds folds;
    VEC(struct summary_row) rows;
    struct name_census names;
};

static void layer_summary_free(struct layer_summary *summary) {
    layer_map_free(&summary->map);
    folds_free(&summary->folds);
    free(summary->rows.items);
    name_census_free(&summary->names);
}

// Choosing

static bool is_stage(const struct fold_item *item) { return item->fold && item->fold->kind == FOLD_STAGE; }

static struct summary_row row_of(const struct fold_item *item, size_t depth) {
    const struct tensor_fold *fold = item->fold;
    struct summary_row row = {item, depth, 1, fold ? fold->bad_count : !stats_are_finite(&item->entry->stats)};
    row.sum = fold ? fold->sum : *item->entry;
    if (!fold && !dtype_is_float(row.sum.dtype)) row.sum.stats = (struct tensor_stats){.min = NAN, .max = NAN};
    row.sum = (struct dump_entry){
        .dtype = DT_FLOAT64, .stats = row.sum.stats, .detail = row.sum.detail ? DETAIL_NONE : DETAIL_ALL};
    return row;
}

// An open fold is the model or its trunk, and is no layer. Of those, only a stage gets a row.
static gdbg_status *list_layers(struct layer_summary *summary) {
    const struct folds *folds = &summary->folds;
    size_t depth = 0;
    for (size_t at = folds_next(folds, FOLDS_ROOT, true); at != FOLDS_ROOT;) {
        const struct fold_item *item = &folds->items.items[at];
        bool is_open = item->fold && item->fold->open;
        if (!is_open || is_stage(item)) TRY(VEC_PUSH(&summary->rows, row_of(item, is_stage(item) ? 0 : depth)));
        depth |= is_stage(item);
        at = folds_next(folds, at, is_open);
    }
    return NULL;
}

static bool is_input(const struct fold_item *item) { return !item->fold && item->entry->fed; }

// Where layers have a good part of the tensors, those between them are left out, unless NaN or Inf begins there.
static void drop_loose_tensors(struct layer_summary *summary) {
    struct summary_row *rows = summary->rows.items;
    size_t in_layers = 0, loose = 0, kept = 0;
    for (size_t i = 0; i < summary->rows.count; i++) {
        const struct fold_item *item = rows[i].item;
        in_layers += item->fold && !is_stage(item) ? item->fold->tensor_count : 0;
        loose += !item->fold;
    }
    if (2 * in_layers <= loose) return;
    bool has_met_bad = false;
    for (size_t i = 0; i < summary->rows.count; i++) {
        bool is_first_bad = rows[i].bad_count && !has_met_bad && !is_stage(rows[i].item);
        has_met_bad |= is_first_bad;
        if (rows[i].item->fold || is_input(rows[i].item) || is_first_bad) rows[kept++] = rows[i];
    }
    summary->rows.count = kept;
}

static void choose_rows(struct layer_summary *summary) {
    struct summary_row *rows = summary->rows.items;
    size_t count = summary->rows.count, layers = 0;
    for (size_t i = 0; i < count; i++) layers += !is_stage(rows[i].item) && !is_input(rows[i].item);
    bool has_met_bad = false;
    for (size_t i = 0, layer = 0, input = 0; i < count; i++) {
        rows[i].is_shown = count <= MOST_SHOWN || is_stage(rows[i].item);
        if (is_stage(rows[i].item)) continue;
        if (is_input(rows[i].item)) {
            rows[i].is_shown |= input++ < INPUTS_SHOWN;
        } else {
            rows[i].is_shown |= layer < FIRST_SHOWN || layer + LAST_SHOWN >= layers;
            layer++;
        }
        if (!rows[i].bad_count || has_met_bad) continue;
        rows[i].is_shown = rows[i - (i > 0)].is_shown = has_met_bad = true;
    }
}

static void sum_up_the_rest(struct layer_summary *summary) {
    struct summary_row *rows = summary->rows.items;
    size_t kept = 0;
    for (size_t i = 0; i < summary->rows.count; i++) {
        if (rows[i].is_shown || !kept || rows[kept - 1].is_shown) {
            rows[kept++] = rows[i];
            continue;
        }
        struct summary_row *stretch = &rows[kept - 1];
        struct tensor_stats *stats = &stretch->sum.stats;
        stretch->item_count++;
        stretch->bad_count += rows[i].bad_count;
        stretch->sum.detail = MAX(stretch->sum.detail, rows[i].sum.detail);
        stats_add_counts(stats, &rows[i].sum.stats);
        stats->min = fmin(stats->min, rows[i].sum.stats.min);
        stats->max = fmax(stats->max, rows[i].sum.stats.max);
    }
    summary->rows.count = kept;
}

// Drawing

static void write_name(const struct summary_row *row, struct text *out) {
    if (row->item_count > 1) {
        text_printf(out, "... %zu more", row->item_count);
        return;
    }
    char suffix[12];
    struct bytes name = fold_item_name(row->item, suffix);
    text_printf(out, "%.*s%s", BYTES_ARGS(name), suffix);
}

static struct cells cells_of(const struct layer_summary *summary, const struct summary_row *row,
                             struct fold_words *words) {
    if (row->item_count == 1) return fold_item_cells(&summary->folds, row->item, words);
    return (struct cells){"", &row->sum, "", row->bad_count};
}

static gdbg_status *fit_columns(struct layer_summary *summary, size_t width, struct columns *out) {
    struct columns wanted = {.name = strlen(LAYERS_TITLE)};
    for (size_t i = 0; i < summary->rows.count; i++) {
        const struct summary_row *row = &summary->rows.items[i];
        SCOPED(text) name = {0};
        write_name(row, &name);
        TRY(text_status(&name));
        struct fold_words words;
        columns_suit(&wanted, FOLDS_INDENT * row->depth + name.size, cells_of(summary, row, &words));
        TRY(name_census_add(&summary->names, text_bytes(&name)));
    }
    wanted.time = 0;
    *out = columns_fit(wanted, width);
    return NULL;
}

static void trim(struct row *row) {
    size_t size = row->text.size;
    while (size && row->text.data[size - 1] == ' ') size--;
    text_truncate(&row->text, size);
    for (size_t i = 0; i < row->spans.count; i++) row->spans.items[i].end = MIN(row->spans.items[i].end, size);
}

static void draw(const struct layer_summary *summary, const struct columns *columns, const struct summary_row *row,
                 struct row *out) {
    SCOPED(text) words = {0};
    write_name(row, &words);
    enum style style = row->item_count > 1 ? STYLE_QUIET : is_stage(row->item) ? STYLE_HEADING : STYLE_NAME;
    SCOPED(row) name = {0};
    row_add(&name, STYLE_PLAIN, "%*s", (int)(FOLDS_INDENT * row->depth), "");
    row_add(&name, row->bad_count ? STYLE_BAD : style, "%s", text_string(&words));
    struct fold_words storage;
    columns_draw(columns, &summary->names, &name, 1, cells_of(summary, row, &storage), out);
    trim(out);
}

gdbg_status *layer_summary_view(const struct dump *dump, size_t width, struct text *example, struct page *page) {
    SCOPED(layer_summary) summary = {0};
    TRY(layer_map_init(&summary.map, dump->model));
    TRY(folds_build(&summary.folds, (struct folding){.layers = true, .passes = true}, &summary.map, dump, NULL,
                    dump->entries.count));
    TRY(list_layers(&summary));
    if (!summary.rows.count) return NULL;
    drop_loose_tensors(&summary);
    choose_rows(&summary);
    sum_up_the_rest(&summary);
    struct columns columns = {0};
    TRY(fit_columns(&summary, width - 1, &columns));
    struct row *heading = page_row(page);
    columns_draw_heading(&columns, LAYERS_TITLE, heading);
    trim(heading);
    for (size_t i = 0; i < heading->spans.count; i++)
        heading->spans.items[i].link = 0; // they name orders, not commands
    for (const struct summary_row *row = summary.rows.items; row < summary.rows.items + summary.rows.count; row++) {
        draw(&summary, &columns, row, page_row(page));
        bool is_layer = row->item_count == 1 && row->item->fold && row->item->fold->kind == FOLD_LAYER;
        if (is_layer && !example->size) write_name(row, example);
    }
    return NULL;
}
