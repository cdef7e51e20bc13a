#include "src/views/trend_view.h"

#include "runtime/graph/names.h"
#include "runtime/graph/titles.h"
#include "src/job/find.h"
#include "src/views/summary.h"

#include <inttypes.h>
#include <math.h>

static const char *unit_of(const struct trend *trend) { return trend->axis == TREND_RUNS ? "run" : "pass"; }

static bool has_range(const struct trend_point *point) {
    return point->detail == DETAIL_ALL && stats_finite_count(&point->stats);
}

static const struct trend_point *first_bad(const struct trend *trend) {
    for (size_t i = 0; i < trend->points.count; i++) {
        if (!stats_are_finite(&trend->points.items[i].stats)) return &trend->points.items[i];
    }
    return NULL;
}

static double single_value(const struct tensor_stats *stats) {
    return stats->nan ? NAN : stats->pos_inf ? INFINITY : stats->neg_inf ? -INFINITY : stats->mean;
}

static void write_tensor(struct json *json, const struct trend *trend) {
    SCOPED(text) name = {0};
    text_add_edge_name(&name, (struct edge){trend->tensor.node, trend->is_variable ? -1 : trend->tensor.slot});
    json_text(json, "name", text_string(&name));
    json_text(json, "key", trend->is_variable ? NULL : edge_key(trend->tensor));
    json_text(json, "function", trend->tensor.node->graph->name);
    json_text(json, "slice", trend->slice);
}

static void write_trend(struct json *json, const struct trend *trend) {
    json_text(json, "expression", trend->expression);
    if (!trend->expression) write_tensor(json, trend);
    json_text(json, "over", trend->axis == TREND_RUNS ? "runs" : "passes");
    if (first_bad(trend)) json_int(json, "first_bad", first_bad(trend)->at);
    json_open(json, "points", '[');
    for (size_t i = 0; json && i < trend->points.count; i++) {
        const struct trend_point *point = &trend->points.items[i];
        json_open(json, NULL, '{');
        json_int(json, unit_of(trend), point->at);
        if (point->is_single && point->detail == DETAIL_ALL) json_double(json, "value", single_value(&point->stats));
        health_json(json, &point->stats, point->detail);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static struct chart_point chart_point_of(const struct trend_point *point) {
    const struct tensor_stats *stats = &point->stats;
    struct chart_point result = {(double)point->at, {NAN, NAN, NAN}};
    if (has_range(point)) {
        result.y[LINE_MIN] = stats->min;
        result.y[LINE_MAX] = stats->max;
        result.y[LINE_MEAN] = stats->mean;
    }
    result.off_scale[point->detail == DETAIL_FLAG ? OFF_SCALE_NAN_OR_INF : OFF_SCALE_NAN] = stats->nan;
    result.off_scale[OFF_SCALE_INF] = stats->pos_inf;
    result.off_scale[OFF_SCALE_NEG_INF] = stats->neg_inf;
    return result;
}

// " over runs 1 to 40: max, mean and min, log scale"
static void describe(const struct trend *trend, const struct line_chart *chart, struct text *out) {
    if (chart->count == 1)
        text_printf(out, " in %s %.0f", unit_of(trend), chart->x.low);
    else
        text_printf(out, " over %s %.0f to %.0f", trend->axis == TREND_RUNS ? "runs" : "passes", chart->x.low,
                    chart->x.high);
    if (chart->has_spread) text_add(out, ": max, mean and min");
    if (chart->y.logarithmic) text_add(out, ", log scale");
}

// "run 12", which leads to that run or execution.
static void add_moment(struct row *row, const struct trend *trend, const struct trend_point *point) {
    bool leads_nowhere = trend->expression && trend->axis == TREND_PASSES;
    row_add(row, leads_nowhere ? STYLE_PLAIN : STYLE_COMMAND, "%s %" PRId64, unit_of(trend), point->at);
    if (leads_nowhere) return;
    SCOPED(text) name = {0};
    if (!trend->expression) tensor_write_name(trend->tensor, &name);
    if (trend->axis == TREND_RUNS)
        row_link(row, "goto %" PRId64, point->at);
    else
        row_link(row, "pt -n %" PRId64 " %s", point->at, text_string(&name));
}

static void add_point(struct row *row, const struct trend *trend, const struct trend_point *point) {
    const struct tensor_stats *stats = &point->stats;
    add_moment(row, trend, point);
    if (stats->min == stats->max)
        row_add(row, STYLE_PLAIN, ": %s", NUMBER_BRIEF(stats->min));
    else
        row_add(row, STYLE_PLAIN, ": %s to %s", NUMBER_BRIEF(stats->min), NUMBER_BRIEF(stats->max));
}

static void add_remarks(const struct trend *trend, struct page *page) {
    const struct trend_point *first = NULL, *last = NULL, *bad = first_bad(trend);
    for (size_t i = 0; i < trend->points.count; i++) {
        if (has_range(&trend->points.items[i])) last = &trend->points.items[i];
        if (!first) first = last;
    }
    if (first) {
        struct row *row = page_row(page);
        add_point(row, trend, first);
        if (last != first) row_add(row, STYLE_PLAIN, "    ");
        if (last != first) add_point(row, trend, last);
    } else if (trend->points.items[0].detail != DETAIL_ALL) {
        page_say(page, STYLE_WARNING, "The dump has no values to draw%s.", bad ? "" : ", and reports no NaN or Inf");
    }
    if (!bad) return;
    struct row *row = page_row(page);
    row_add(row, STYLE_BAD, "First NaN or Inf");
    row_add(row, STYLE_PLAIN, " in ");
    add_moment(row, trend, bad);
}

gdbg_status *trend_view(const struct trend *trend, enum scale_choice scale, struct screen screen, const char *path,
                        struct page *page) {
    enum { OTHER_ROWS = 5 };
    AUTO_FREE struct chart_point *points = NULL;
    TRY(NEW(points, trend->points.count));
    for (size_t i = 0; i < trend->points.count; i++) points[i] = chart_point_of(&trend->points.items[i]);
    struct line_chart chart = {points, trend->points.count, unit_of(trend)};
    TRY(line_chart_fit(&chart, scale));

    write_trend(page_json(page), trend);
    struct row *row = page_row(page);
    if (trend->expression)
        row_add(row, STYLE_NAME, "%s", trend->expression);
    else
        row_add_tensor_title(row, &(struct shown_tensor){{trend->tensor}, .is_variable = trend->is_variable});
    SCOPED(text) title = {0};
    text_add(&title, text_string(&row->text));
    size_t name_size = title.size;
    if (trend->slice) text_add(&title, trend->slice);
    describe(trend, &chart, &title);
    TRY(text_status(&title));
    row_add(row, STYLE_HEADING, "%s", title.data + name_size);

    screen.rows -= MIN(screen.rows, OTHER_ROWS);
    TRY(line_chart_rows(&chart, screen, page));
    add_remarks(trend, page);
    if (!path) return NULL;
    SCOPED(image) image = {0};
    TRY(line_chart_image(&chart, title.data, &image));
    return image_save(&image, path);
}
