#include "src/views/check_view.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "src/charts/line_chart.h"
#include "src/views/source_view.h"
#include "src/views/summary.h"

#include <inttypes.h>
#include <math.h>

enum { INDENT = 3 };

static const struct source_frame *frame_of(const struct finding *finding) {
    const struct source_frame *frame = finding->in_source ? node_user_frame(finding->in_source) : NULL;
    return frame ? frame : node_user_frame(finding->node);
}

static uint64_t last_run_of(const struct check_report *report) { return report->first_run + report->run_count - 1; }

// JSON

static void findings_json(const struct check_report *report, bool notes, struct json *json) {
    json_open(json, notes ? "notes" : "findings", '[');
    for (size_t i = 0; i < report->findings.count; i++) {
        const struct finding *finding = &report->findings.items[i];
        const struct capture_run *captured = capture_run(report->model->capture, finding->run);
        if (finding->is_note != notes) continue;
        json_open(json, NULL, '{');
        json_text(json, "finding", finding_name(finding->kind));
        json_text(json, "node", finding->node->name);
        json_text(json, "op", finding->node->op->name);
        json_text(json, "function", finding->node->graph->name);
        json_uint(json, "run", finding->run);
        if (captured) json_uint(json, "step", captured->step);
        json_text(json, "evidence", finding->evidence);
        json_text(json, "remedy", finding->remedy);
        if (frame_of(finding)) {
            json_open(json, "source", '{');
            source_frame_json(json, frame_of(finding));
            json_close(json, '}');
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}

static gdbg_status *check_json(const struct check_report *report, struct json *json) {
    findings_json(report, false, json);
    findings_json(report, true, json);
    json_open(json, "variables", '[');
    for (size_t i = 0; i < report->variables.count; i++) {
        const struct variable_figures *variable = &report->variables.items[i];
        json_open(json, NULL, '{');
        json_text(json, "name", variable->name);
        if (!isnan(variable->gradient_norm)) json_double(json, "gradient_norm", variable->gradient_norm);
        if (!isnan(variable->update_ratio)) json_double(json, "update_ratio", variable->update_ratio);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_uint(json, "runs", report->run_count);
    json_open(json, "skipped_runs", '[');
    for (size_t i = 0; i < report->skipped_runs.count; i++) json_uint(json, NULL, report->skipped_runs.items[i]);
    json_close(json, ']');
    if (!report->loss.node) return NULL;
    SCOPED(text) name = {0};
    text_add_edge_name(&name, report->loss);
    json_open(json, "loss", '{');
    json_text(json, "name", name.data);
    json_text(json, "function", report->loss.node->graph->name);
    json_open(json, "values", '[');
    for (size_t i = 0; i < report->losses.count; i++) json_double(json, NULL, report->losses.items[i]);
    json_close(json, ']');
    json_close(json, '}');
    return text_status(&name);
}

// Findings

// Breaks at spaces, so that the lines stay under their heading.
static void add_paragraph(struct page *page, size_t indent, enum style style, const char *words, size_t width) {
    enum { LEAST_ROOM = 30, MOST_ROOM = 110 };
    size_t room = MIN(MAX(width, LEAST_ROOM + indent + 1) - indent - 1, MOST_ROOM);
    while (*words) {
        size_t size = strcspn(words, " ");
        for (size_t next = size; words[next] && (next += 1 + strcspn(words + next + 1, " ")) <= room;) size = next;
        struct row *row = page_row(page);
        if (indent) row_pad(row, indent);
        row_add(row, style, "%.*s", (int)size, words);
        words += size + (words[size] == ' ');
    }
}

static gdbg_status *add_finding(const struct check_report *report, const struct finding *finding, size_t number,
                                size_t width, struct page *page) {
    page_row(page);
    struct row *row = page_row(page);
    if (number) row_add(row, STYLE_HEADING, "%zu.", number);
    row_pad(row, INDENT);
    row_add(row, finding->is_note ? STYLE_WARNING : STYLE_BAD, "%s", finding_name(finding->kind));
    row_add(row, STYLE_PLAIN, " at ");
    row_add_node_with_value(row, finding->node, finding->run);
    row_add(row, STYLE_OP, " (%s)", finding->node->op->name);
    if (report->run_count > 1) {
        row_add(row, STYLE_PLAIN, ", from ");
        row_add(row, STYLE_PLAIN, "%s", RUN_TEXT(report->model, finding->run));
        row_link(row, "goto %" PRIu64, finding->run);
    }
    add_paragraph(page, INDENT, STYLE_PLAIN, finding->evidence, width);
    add_paragraph(page, INDENT, STYLE_GOOD, finding->remedy, width);
    if (!frame_of(finding)) return NULL;
    row = page_row(page);
    row_pad(row, INDENT);
    row_add_source_frame(row, frame_of(finding));
    SCOPED(text) code = {0};
    source_frame_code(frame_of(finding), &code);
    if (code.size) row_add(row, STYLE_QUIET, ":  %s", code.data);
    return text_status(&code);
}

static gdbg_status *add_findings(const struct check_report *report, size_t width, struct page *page) {
    size_t faults = report_fault_count(report);
    struct row *row = page_row(page);
    if (faults)
        row_add(row, STYLE_BAD, "%zu finding%s", faults, PLURAL(faults));
    else
        row_add(row, report->unread_count ? STYLE_PLAIN : STYLE_GOOD, "Nothing found");
    row_add(row, STYLE_PLAIN, " in %s%s%s.", report->is_of_dump ? "the dump of " : "",
            RUNS_TEXT(report->model, report->first_run, last_run_of(report)),
            faults > 1 ? ", the likeliest root cause first" : "");
    for (size_t i = 0, number = 0; i < report->findings.count; i++) {
        if (!report->findings.items[i].is_note)
            TRY(add_finding(report, &report->findings.items[i], ++number, width, page));
    }
    if (faults == report->findings.count) return NULL;
    page_row(page);
    row_add(page_row(page), STYLE_HEADING, "Notes, on what may well be meant");
    for (size_t i = 0; i < report->findings.count; i++) {
        if (report->findings.items[i].is_note) TRY(add_finding(report, &report->findings.items[i], 0, width, page));
    }
    return NULL;
}

// Training

static gdbg_status *add_loss(const struct check_report *report, struct screen screen, struct page *page) {
    enum { CHART_ROWS = 10, MOST_COLUMNS = 100 };
    AUTO_VEC(struct chart_point) points = {0};
    for (size_t i = 0; i < report->losses.count; i++) {
        double loss = report->losses.items[i];
        const struct capture_run *captured = capture_run(report->model->capture, report->first_run + i);
        double at = (double)(captured ? captured->step : report->first_run + i);
        if (isfinite(loss) && (!points.count || at > points.items[points.count - 1].x))
            TRY(VEC_PUSH(&points, (struct chart_point){at, {loss, loss, loss}}));
    }
    if (!points.count) return NULL;
    struct line_chart chart = {points.items, points.count, report->model->capture ? "step" : "run"};
    TRY(line_chart_fit(&chart, SCALE_AUTO));
    page_row(page);
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "Loss");
    row_add(row, STYLE_PLAIN, " (");
    row_add_tensor_title(row, &(struct shown_tensor){{report->loss}});
    row_add(row, STYLE_PLAIN, "): %s", NUMBER_BRIEF(points.items[0].y[LINE_MEAN]));
    if (points.count == 1) return NULL;
    bool ends_badly = report_count(report, FINDING_NON_FINITE);
    double last =
        ends_badly ? report->losses.items[report->losses.count - 1] : points.items[points.count - 1].y[LINE_MEAN];
    row_add(row, STYLE_PLAIN, " at first, %s at last%s", NUMBER_BRIEF(last), chart.y.logarithmic ? " (log scale)" : "");
    screen.rows = CHART_ROWS;
    screen.columns = MIN(screen.columns, MOST_COLUMNS);
    return line_chart_rows(&chart, screen, page);
}

static void add_skipped_runs(const struct check_report *report, struct page *page) {
    enum { MOST_LISTED = 10 };
    size_t count = report->skipped_runs.count;
    if (!count) return;
    page_row(page);
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "%zu run%s skipped the update, on finding NaN or Inf:", count, PLURAL(count));
    for (size_t i = 0; i < MIN(count, MOST_LISTED); i++) {
        row_add(row, STYLE_PLAIN, i ? ", " : " ");
        row_add(row, STYLE_PLAIN, "%" PRIu64, report->skipped_runs.items[i]);
        row_link(row, "goto %" PRIu64, report->skipped_runs.items[i]);
    }
    row_add(row, STYLE_PLAIN, count > MOST_LISTED ? " and more." : ".");
}

enum { FIGURE_WIDTH = 15 };

static void add_figure(struct row *row, double figure) {
    row_add(row, figure == 0 ? STYLE_WARNING : STYLE_PLAIN, "%*s", FIGURE_WIDTH,
            isnan(figure) ? "-" : NUMBER_BRIEF(figure));
}

static void add_variables(const struct check_report *report, bool in_full, struct page *page) {
    enum { AT_EACH_END = 15 };
    size_t count = report->variables.count, name_width = strlen("variable"), shape_width = strlen("shape");
    if (!count) return;
    for (size_t i = 0; i < count; i++) {
        name_width = MAX(name_width, strlen(report->variables.items[i].name));
        shape_width = MAX(shape_width, strlen(SHAPE_TEXT(&report->variables.items[i].shape)));
    }
    page_row(page);
    row_add(page_row(page), STYLE_HEADING, "%-*s  %-*s%*s%*s", (int)name_width, "variable", (int)shape_width, "shape",
            FIGURE_WIDTH, "gradient norm", FIGURE_WIDTH, "update ratio");
    for (size_t i = 0; i < count; i++) {
        const struct variable_figures *variable = &report->variables.items[i];
        if (!in_full && i == AT_EACH_END && count > 3 * (size_t)AT_EACH_END) {
            page_say(page, STYLE_QUIET, "... %zu more, which `check -a` shows", count - 2 * (size_t)AT_EACH_END);
            i = count - AT_EACH_END - 1;
            continue;
        }
        struct row *row = page_row(page);
        row_add(row, STYLE_NAME, "%s", variable->name);
        row_link_name(row, "pt", variable->node->name);
        row_pad(row, name_width + 2);
        row_add(row, STYLE_QUIET, "%-*s", (int)shape_width, SHAPE_TEXT(&variable->shape));
        add_figure(row, variable->gradient_norm);
        add_figure(row, variable->update_ratio);
    }
}

// How far it has looked

static gdbg_status *add_coverage(const struct check_report *report, size_t width, struct page *page) {
    SCOPED(text) words = {0};
    if (!report->trains) {
        text_add(&words, report->has_gradients
                             ? "The dump does not tell which variables its gradients are of, so they are not judged. "
                             : "Nothing is trained here, so there are no gradients to judge. ");
    }
    if (report->has_made_up_data)
        text_add(&words, "The inputs are made up, so what depends on their values is only a note: feed real data. ");
    if (report->examined_count < report->run_count) {
        text_printf(&words,
                    "Every run was watched for NaN, overflow, growth and dead units, and %zu were examined in full. ",
                    report->examined_count);
    }
    if (report->is_of_dump) text_add(&words, "One run shows no updates and no trend. ");
    if (report->unread_count)
        text_printf(&words, "The dump lacks the values of %zu tensor%s. ", report->unread_count,
                    PLURAL(report->unread_count));
    if (report->runs_with_non_finite && !report_has_harm(report)) {
        text_printf(&words, "%" PRIu64 " run%s had NaN or Inf", report->runs_with_non_finite,
                    PLURAL(report->runs_with_non_finite));
        if (report->runs_cleared >= report->runs_with_non_finite)
            text_add(&words, ", which did no harm. ");
        else
            text_printf(&words, ", shown to be harmless in %" PRIu64 "; `why` goes into that. ", report->runs_cleared);
    }
    if (!words.size) return text_status(&words);
    text_truncate(&words, words.size - 1);
    page_row(page);
    add_paragraph(page, 0, STYLE_QUIET, text_string(&words), width);
    return text_status(&words);
}

gdbg_status *check_view(const struct check_report *report, bool in_full, struct screen screen, struct page *page) {
    if (page_json(page)) TRY(check_json(report, page_json(page)));
    if (!report->run_count) return NULL;
    TRY(add_findings(report, screen.columns, page));
    TRY(add_loss(report, screen, page));
    add_skipped_runs(report, page);
    add_variables(report, in_full, page);
    return add_coverage(report, screen.columns, page);
}
