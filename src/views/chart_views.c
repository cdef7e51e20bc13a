#include "src/views/chart_views.h"

#include "src/charts/histogram.h"
#include "src/views/elements.h"

#include <inttypes.h>

// The heading's text is also the title of an image.
static gdbg_status *add_heading(const struct chart_subject *subject, struct page *page, struct text *title) {
    const struct shown_tensor *shown = &subject->shown;
    struct json *json = page_json(page);
    summary_json(json, &(struct shown_tensor){shown->entry, shown->iteration, shown->is_variable}, 0);
    json_text(json, "slice", subject->slice);
    struct row *row = page_row(page);
    row_add_tensor_title(row, shown);
    row_add(row, STYLE_NAME, "%s  ", subject->slice ? subject->slice : "");
    row_add_type(row, &shown->entry);
    row_add_place(row, shown->entry.tensor.node, shown->iteration);
    if (*subject->remark) row_add(row, STYLE_QUIET, ", %s", subject->remark);
    text_add(title, text_string(&row->text));
    return text_status(title);
}

static struct screen without_rows(struct screen screen, size_t rows) {
    screen.rows -= MIN(screen.rows, rows);
    return screen;
}

// Histograms

static void write_bins(struct json *json, const struct histogram *histogram) {
    if (stats_finite_count(&histogram->stats)) json_double(json, "std", histogram->stats.std);
    json_text(json, "scale", histogram->logarithmic ? "log" : "linear");
    json_open(json, "bins", '[');
    for (size_t i = 0; i < histogram->bins.count; i++) {
        json_open(json, NULL, '{');
        json_double(json, "low", histogram->bins.items[i].low);
        json_double(json, "high", histogram->bins.items[i].high);
        json_uint(json, "count", histogram->bins.items[i].count);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void add_figures(const struct histogram *histogram, size_t count, struct page *page) {
    const struct tensor_stats *stats = &histogram->stats;
    if (!stats_finite_count(stats)) return;
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "min %s  max %s  mean %s  std %s", NUMBER_BRIEF(stats->min), NUMBER_BRIEF(stats->max),
            NUMBER_BRIEF(stats->mean), NUMBER_BRIEF(stats->std));
    if (stats->zero) row_add(row, STYLE_PLAIN, "  zeros %.3g%%", 100.0 * (double)stats->zero / (double)count);
    if (histogram->logarithmic) row_add(row, STYLE_QUIET, "  (log scale)");
}

gdbg_status *hist_view(const struct chart_subject *subject, struct thread_pool *pool, int bins, enum scale_choice scale,
                       struct page *page) {
    enum { OTHER_ROWS = 6, FEWEST_BINS = 4, MOST_ON_SCREEN = 40, BINS_IN_IMAGE = 80 };
    const gdbg_tensor *value = subject->shown.value;
    const struct tensor_stats *stats = &subject->shown.entry.stats;
    size_t room = without_rows(subject->screen, OTHER_ROWS + !!stats->nan + !!stats->pos_inf + !!stats->neg_inf).rows;
    SCOPED(text) title = {0};
    TRY(add_heading(subject, page, &title));
    SCOPED(histogram) histogram = {*stats};
    TRY(histogram_count(pool, value, bins ? bins : (int)MAX(MIN(room, MOST_ON_SCREEN), FEWEST_BINS), scale,
                        &histogram));
    write_bins(page_json(page), &histogram);
    histogram_rows(&histogram, subject->screen, page);
    add_figures(&histogram, value->count, page);
    if (!subject->path) return NULL;

    SCOPED(histogram) finer = {*stats};
    TRY(histogram_count(pool, value, bins ? bins : BINS_IN_IMAGE, histogram.logarithmic ? SCALE_LOG : SCALE_LINEAR,
                        &finer));
    if (finer.logarithmic) text_add(&title, ", log scale");
    SCOPED(image) image = {0};
    TRY(histogram_image(&finer, text_string(&title), &image));
    return image_save(&image, subject->path);
}

// Heat maps

static void write_arrangement(struct json *json, const struct heat_map *map) {
    json_text(json, "kind", map->kind == HEAT_PICTURE ? "picture" : "map");
    if (map->row_axis != NO_AXIS) json_int(json, "row_axis", map->row_axis);
    if (map->column_axis != NO_AXIS) json_int(json, "column_axis", map->column_axis);
    if (map->channel_axis != NO_AXIS) json_int(json, "channel_axis", map->channel_axis);
    json_uint(json, "panels", map->panels);
}

static void add_first_bad(const struct heat_map *map, struct page *page) {
    if (stats_are_finite(&map->stats)) return;
    size_t index = 0;
    while (!element_is_bad(map->tensor, index)) index++;
    struct shape at = shape_coordinates(&map->tensor->shape, index);
    json_ints(page_json(page), "first_bad", at.dims, (size_t)at.rank);
    uint64_t count = map->stats.nan + map->stats.pos_inf + map->stats.neg_inf;
    if (at.rank)
        row_add(page_row(page), STYLE_BAD, "%" PRIu64 " NaN or Inf, %sat %s", count, count > 1 ? "the first " : "",
                SHAPE_TEXT(&at));
}

gdbg_status *heat_view(const struct chart_subject *subject, const struct heat_map *map, struct page *page) {
    enum { OTHER_ROWS = 3 };
    SCOPED(text) title = {0};
    TRY(add_heading(subject, page, &title));
    write_arrangement(page_json(page), map);
    size_t other_rows = OTHER_ROWS + !stats_are_finite(&map->stats) + (subject->path != NULL);
    TRY(heat_map_rows(map, without_rows(subject->screen, other_rows), page));
    add_first_bad(map, page);
    if (!subject->path) return NULL;
    SCOPED(image) image = {0};
    TRY(heat_map_image(map, text_string(&title), &image));
    return image_save(&image, subject->path);
}
