#include "src/panes/preview.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "src/charts/histogram.h"
#include "src/debugger/queries.h"
#include "src/job/find.h"
#include "src/views/fold_rows.h"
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

// Without the scopes that it shares with `neighbour`, and linked to its tensor or its node.
static void add_nearby_name(struct row *row, struct edge tensor, struct edge neighbour) {
    bool is_value = tensor.node->output_names;
    const char *name = is_value ? edge_name(tensor).stem : tensor.node->name, *start = name;
    const char *other = edge_name(neighbour).stem;
    for (size_t i = 0; name[i] && name[i] == other[i]; i++) {
        if (name[i] == '/' && name[i + 1]) start = name + i + 1;
    }
    SCOPED(text) link = {0};
    tensor_write_name((struct edge){tensor.node, is_value ? tensor.slot : -1}, &link);
    row_add(row, STYLE_NAME, "%s", start);
    row_link_name(row, is_value ? "pt" : "ni", text_string(&link));
}

// A low pane does not wrap, so there the name makes way for the shape.
// Returns the last row.
static struct row *add_name_and_type(const struct pane *pane, const struct shown_tensor *shown) {
    struct row *row = page_row(pane->page);
    const struct dump_entry *entry = &shown->entry;
    SCOPED(row) name = {0};
    SCOPED(row) type = {0};
    SCOPED(row) place = {0};
    row_add_tensor_name(&name, shown);
    row_add(&type, STYLE_PLAIN, "  ");
    row_add_type(&type, entry);
    row_add_place(&place, entry->tensor.node, shown->iteration);
    size_t room = pane->width - MIN(row_width(&type), pane->width);
    if (pane->height > ROOMY && row_width(&name) > room) {
        row_add_part(row, &name, 0, SIZE_MAX);
        row = page_row(pane->page);
        row_add_part(row, &type, 2, SIZE_MAX);
    } else {
        row_add_fitted_name(row, NULL, &name, 0, room);
        row_add_part(row, &type, 0, SIZE_MAX);
    }
    if (shown->iteration >= 0 || row_width(row) + row_width(&place) <= pane->width)
        row_add_part(row, &place, 0, SIZE_MAX);
    return row;
}

static void add_heading(const struct pane *pane, struct pick pick) {
    struct shown_tensor shown = pick.entry ? shown_entry(pick.entry) : (struct shown_tensor){0};
    struct row *row = pick.entry ? add_name_and_type(pane, &shown) : page_row(pane->page);
    if (!pick.entry) row_add_node_name(row, pick.node);
    struct row call = {0};
    row_add(&call, STYLE_QUIET, "= ");
    row_add(&call, STYLE_OP, "%s", pick.node->op->name);
    row_add(&call, STYLE_PLAIN, "(");
    struct edge own = {pick.node, pick.node->output_count ? pick.slot : -1};
    for (int i = 0; i < MIN(pick.node->input_count, MOST_INPUTS); i++) {
        if (i) row_add(&call, STYLE_PLAIN, ", ");
        add_nearby_name(&call, pick.node->inputs[i], own);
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

static gdbg_status *add_elements(const struct pane *pane, const struct shown_tensor *shown) {
    const struct debugger *debugger = shell_debugger(pane->shell);
    const struct dump_entry *entry = &shown->entry;
    const gdbg_tensor *value = shown->value;
    struct value_topic topic = {*shown};
    AUTO(grid) grid = NULL;
    TRY(grid_new(&topic, &grid));
    grid_go_to_bad(grid, debugger_notifier(debugger)->interrupt);
    SCOPED(text) plane = {0};
    grid_write_plane(grid, &plane);
    if (page_row_count(pane->page) + (plane.size ? 3 : 2) > pane->height) return NULL;
    if (plane.size || pane->height > ROOMY) row_add(page_row(pane->page), STYLE_QUIET, "%s", text_string(&plane));

    bool charted = pane->height >= TALL && value->count > BINS && entry->detail == DETAIL_ALL &&
                   dtype_is_numeric(value->dtype) && !dtype_is_complex(value->dtype) &&
                   entry->stats.min < entry->stats.max;
    size_t rows = pane->height - MIN(page_row_count(pane->page), pane->height);
    grid_draw(grid, pane->width, charted ? rows - MIN(rows, 3 * BINS / 2 + 1) : rows, pane->page);
    return charted ? add_histogram(pane, &topic.tensor) : NULL;
}

static gdbg_status *add_stored_elements(const struct pane *pane, const struct dump_entry *entry) {
    AUTO(gdbg_tensor) value = NULL;
    TRY(dump_read_tensor(debugger_dump_at_hand(shell_debugger(pane->shell)), entry, &value));
    struct shown_tensor shown = shown_entry(entry);
    shown.value = value;
    return add_elements(pane, &shown);
}

// From `shown` if it has them, and else from `entry`.
static void add_some_elements(const struct pane *pane, const struct shown_tensor *shown,
                              const struct dump_entry *entry) {
    if (entry->size > LARGEST_PREVIEW && entry->value == DUMP_STORED) {
        page_say(pane->page, STYLE_QUIET, "%sB of elements: p opens them.", NUMBER_BYTES(entry->size));
        return;
    }
    AUTO(gdbg_status) problem = shown && shown->value ? add_elements(pane, shown) : add_stored_elements(pane, entry);
    if (problem) page_say(pane->page, STYLE_QUIET, "%s", problem->message);
}

// Returns whether it has elements to show.
static bool add_health(const struct pane *pane, const struct dump_entry *entry) {
    bool has_elements = entry->value == DUMP_STORED || entry->value == DUMP_OVER_LIMIT;
    if (!has_elements)
        row_add_health(page_row(pane->page), entry);
    else if (dtype_is_numeric(entry->dtype) && dump_entry_count(entry) > 1)
        add_figures(pane, entry);
    return has_elements;
}

gdbg_status *preview_describe_value(struct shell *shell, const struct shown_tensor *shown,
                                    const struct dump_entry *entry, const struct page *notes, size_t width,
                                    size_t height, struct page *page) {
    const struct pane pane = {shell, width, height, page};
    add_name_and_type(&pane, shown);
    bool has_elements = add_health(&pane, &shown->entry);
    for (size_t i = 0; i < page_row_count(notes); i++) TRY(page_read_row(notes, i, page_row(page)));
    if (has_elements) add_some_elements(&pane, shown, entry ? entry : &shown->entry);
    return NULL;
}

void preview_describe(struct shell *shell, struct pick pick, size_t width, size_t height, struct page *page) {
    const struct pane pane = {shell, width, height, page};
    add_heading(&pane, pick);
    if (pick.entry && add_health(&pane, pick.entry)) add_some_elements(&pane, NULL, pick.entry);
}

static void add_worst(const struct tensor_fold *fold, struct edge neighbour, struct row *row) {
    if (fold->bad_count)
        row_add(row, STYLE_BAD, "NaN or Inf in %zu, first in ", fold->bad_count);
    else if (fold->worst && fold->tensor_count > 1 && fold->sum.detail == DETAIL_ALL)
        row_add(row, STYLE_PLAIN, "up to %s, in ", NUMBER_BRIEF(stats_magnitude(&fold->worst->stats)));
    else
        return;
    add_nearby_name(row, fold->worst->tensor, neighbour);
}

static const char *stage_meaning(struct bytes label) {
    if (bytes_is(label, stage_names[STAGE_FORWARD])) return "From the inputs to the outputs and the loss.";
    if (bytes_is(label, stage_names[STAGE_OPTIMIZER])) return "What turns the gradients into changes of the variables.";
    return "Back from the loss. A layer's row has the gradient that it passes on.";
}

void preview_describe_item(struct shell *shell, const struct folds *folds, size_t index, size_t width, size_t height,
                           struct page *page) {
    static const char *const kinds[] = {
        [FOLD_LAYER] = "a layer of ", [FOLD_STAGE] = "", [FOLD_CALL] = "a call with ", [FOLD_LOOP] = "a loop with ",
        [FOLD_PASS] = "a pass with ", [FOLD_STORED] = ""};
    const struct fold_item *item = &folds->items.items[index];
    const struct tensor_fold *fold = item->fold;
    struct pick pick = pick_from_item(item);
    if (fold) {
        char suffix[12];
        struct row *row = page_row(page), worst = {0};
        row_add(row, STYLE_HEADING, "%.*s", BYTES_ARGS(fold_item_name(item, suffix)));
        row_add(row, STYLE_PLAIN, ": %s%zu tensor%s", kinds[fold->kind], fold->tensor_count,
                PLURAL(fold->tensor_count));
        add_worst(fold, (fold->output ? fold->output : item->entry)->tensor, &worst);
        add_pair(&(struct pane){shell, width, height, page}, row, &worst);
        if (height > ROOMY) page_row(page);
        if (fold->kind == FOLD_STORED && !pick.node)
            page_say(page, STYLE_QUIET, "9 lists the variables, layer by layer.");
        if (fold->kind == FOLD_STAGE && !pick.node) page_say(page, STYLE_QUIET, "%s", stage_meaning(fold->label));
        if (height > ROOMY && pick.entry)
            page_say(page, STYLE_QUIET,
                     pick.entry == fold->output ? "Its output"
                     : fold->bad_count          ? "The first"
                                                : "The largest");
    }
    if (pick.node) preview_describe(shell, pick, width, height, page);
}
