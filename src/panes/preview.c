#include "src/panes/preview.h"

#include "base/number.h"
#include "src/charts/histogram.h"
#include "src/debugger/queries.h"
#include "src/views/value_view.h"

enum {
    LARGEST_PREVIEW = 1 << 20, // bytes
    MOST_INPUTS = 8,
    ROOMY = 12, // rows, for blank ones between the parts
    TALL = 26,  // and for a histogram
    BINS = 10,
};

struct pane {
    struct shell *shell;
    size_t width, height;
    struct page *page;
};

// On one row if both fit. Frees `second`.
static void add_pair(const struct pane *pane, struct row *first, struct row *second) {
    if (second->text.size && row_width(first) + 2 + row_width(second) > pane->width)
        first = page_row(pane->page);
    else
        row_add(first, STYLE_PLAIN, "  ");
    row_add_part(first, second, 0, SIZE_MAX);
    row_free(second);
}

static void add_heading(const struct pane *pane, struct pick pick) {
    struct row *row = page_row(pane->page), call = {0};
    if (pick.entry) {
        struct shown_tensor shown = shown_entry(pick.entry);
        row_add_tensor_name(row, &shown);
        row_add(row, STYLE_PLAIN, "  ");
        row_add_type(row, pick.entry);
        row_add_place(row, pick.node, shown.iteration);
    } else {
        row_add_node_name(row, pick.node);
    }
    row_add(&call, STYLE_QUIET, "= ");
    row_add(&call, STYLE_OP, "%s", pick.node->op->name);
    row_add(&call, STYLE_PLAIN, "(");
    for (int i = 0; i < MIN(pick.node->input_count, MOST_INPUTS); i++) {
        if (i) row_add(&call, STYLE_PLAIN, ", ");
        struct edge input = pick.node->inputs[i];
        if (input.node->output_names)
            row_add_tensor_name(&call, &(struct shown_tensor){{input}});
        else
            row_add_node_name(&call, input.node);
    }
    row_add(&call, STYLE_PLAIN, "%s)", pick.node->input_count > MOST_INPUTS ? ", ..." : "");
    add_pair(pane, row, &call);
}

static void add_figures(const struct pane *pane, const struct dump_entry *entry) {
    struct row *row = page_row(pane->page), moments = {0};
    row_add_counts(row, entry);
    row_add_moments(&moments, entry);
    add_pair(pane, row, &moments);
}

static gdbg_status *add_histogram(const struct pane *pane, const struct shown_tensor *shown) {
    SCOPED(histogram) histogram = {shown->entry.stats};
    TRY(histogram_count(NULL, shown->value, BINS, SCALE_AUTO, &histogram));
    struct screen screen = shell_terminal(pane->shell);
    screen.columns = pane->width;
    page_row(pane->page);
    histogram_rows(&histogram, screen, pane->page);
    return NULL;
}

static gdbg_status *add_elements(const struct pane *pane, const struct dump_entry *entry) {
    const struct debugger *debugger = shell_debugger(pane->shell);
    AUTO(gdbg_tensor) value = NULL;
    TRY(dump_read_tensor(debugger_dump_at_hand(debugger), entry, &value));
    struct value_topic topic = {shown_entry(entry)};
    topic.tensor.value = value;
    AUTO(grid) grid = NULL;
    TRY(grid_new(&topic, &grid));
    grid_go_to_bad(grid, debugger_notifier(debugger)->interrupt);
    SCOPED(text) plane = {0};
    grid_write_plane(grid, &plane);
    if (plane.size || pane->height > ROOMY) row_add(page_row(pane->page), STYLE_QUIET, "%s", text_string(&plane));

    bool charted = pane->height >= TALL && value->count > BINS && entry->detail == DETAIL_ALL &&
                   dtype_is_numeric(value->dtype) && !dtype_is_complex(value->dtype) &&
                   entry->stats.min < entry->stats.max;
    size_t rows = pane->height - MIN(page_row_count(pane->page), pane->height);
    grid_draw(grid, pane->width, charted ? rows - MIN(rows, 3 * BINS / 2 + 1) : rows, pane->page);
    return charted ? add_histogram(pane, &topic.tensor) : NULL;
}

void preview_describe(struct shell *shell, struct pick pick, size_t width, size_t height, struct page *page) {
    const struct pane pane = {shell, width, height, page};
    const struct dump_entry *entry = pick.entry;
    add_heading(&pane, pick);
    if (!entry) return;
    if (entry->value != DUMP_STORED && entry->value != DUMP_OVER_LIMIT) {
        row_add_health(page_row(page), entry);
        return;
    }
    if (dtype_is_numeric(entry->dtype) && dump_entry_count(entry) > 1) add_figures(&pane, entry);
    if (entry->size > LARGEST_PREVIEW && entry->value == DUMP_STORED) {
        page_say(page, STYLE_QUIET, "%sB of elements: Enter opens them.", NUMBER_BYTES(entry->size));
        return;
    }
    AUTO(gdbg_status) problem = add_elements(&pane, entry);
    if (problem) page_say(page, STYLE_QUIET, "%s", problem->message);
}
