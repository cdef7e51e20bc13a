#include "src/panes/variables.h"

#include "base/number.h"
#include "runtime/exec/plan.h"
#include "runtime/graph/capture.h"
#include "runtime/graph/pipeline.h"
#include "runtime/state/variable.h"
#include "src/compare/record/difference.h"
#include "src/debugger/lookup.h"
#include "src/debugger/run_start.h"
#include "src/job/job.h"
#include "src/panes/preview.h"
#include "src/panes/variable_rows.h"
#include "src/views/entry_index.h"
#include "src/views/fold_rows.h"

#include <inttypes.h>
#include <math.h>

enum {
    GAP = 2,
    FIGURE_WIDTH = 10,
    BAR_WIDTH = 7,
    LEAST_VALUES = 17,
    MOST_VALUES = 24,
    LEAST_NAME = 14,
    MOST_NAME = 48
};

// What is known of a row. Values are measured only once they are looked at.
struct variable_facts {
    gdbg_tensor *value, *before;    // now, and at the start of the run; either may be NULL
    const struct dump_entry *entry; // where there is no value at hand; may be NULL
    bool is_open, is_measured;
    struct shown_tensor shown;
    struct difference change;
};

struct variables {
    struct listing listing;
    struct recorder *recorder; // keeps the dump, if there is one
    variable_rows rows;
    struct variable_facts *facts; // by row
    index_list shown;             // the rows that no closed variable hides; it has room for all
    struct name_census names;
    struct columns columns;
    size_t variable_count, trained_count, slot_count;
    uint64_t element_count;
    uint64_t changing_run; // whose changes are known, or 0
};

static const struct variable_facts *facts_of(const struct variables *self, size_t row) {
    struct variable_facts *facts = &self->facts[row];
    if (facts->is_measured) return facts;
    struct edge tensor = self->rows.items[row].tensor;
    facts->is_measured = true;
    facts->shown = facts->entry ? shown_entry(facts->entry)
                                : shown_live(shell_debugger(self->listing.shell), tensor, facts->value);
    facts->shown.is_variable = node_is_variable(tensor.node);
    if (facts->before && facts->value && facts->before != facts->value)
        status_free(difference_of_values(facts->before, facts->value, &facts->change));
    return facts;
}

static bool has_value(const struct variables *self, size_t row) {
    const struct node *node = self->rows.items[row].tensor.node;
    return self->facts[row].entry || self->facts[row].value ||
           (node && node_is_variable(node) && debugger_is_live(shell_debugger(self->listing.shell)));
}

static bool is_bad(const struct variables *self, size_t row) {
    return has_value(self, row) && !stats_are_finite(&facts_of(self, row)->shown.entry.stats);
}

static const struct dump_entry *gradient_of(const struct variables *self, size_t row) {
    bool has_one = self->rows.items[row].part_count && self->rows.items[row + 1].kind == ROW_GRADIENT;
    return has_one ? self->facts[row + 1].entry : NULL;
}

// Rows

static bool is_part(struct variable_row row) { return row.kind >= ROW_GRADIENT; }

static void show_row(struct variables *self, size_t wanted) {
    self->shown.count = self->listing.cursor = 0;
    for (size_t i = 0; i < self->rows.count; i++) {
        struct variable_row row = self->rows.items[i];
        if (is_part(row) ? !self->facts[row.owner].is_open : i == 0 && !row.label.size) continue;
        if (i <= wanted) self->listing.cursor = self->shown.count;
        self->shown.items[self->shown.count++] = i;
    }
    self->listing.count = self->shown.count;
}

// Drawing

static size_t indent_of(struct variable_row row) { return row.kind == ROW_LAYER ? 0 : is_part(row) ? 5 : 3; }

struct variable_columns {
    size_t name, type, bar, values, figures;
};

static struct variable_columns fit_columns(const struct variables *self, size_t width) {
    width -= MIN(1, width); // to keep the figures off the scroll bar
    struct variable_columns columns = {.type = MAX(self->columns.terse_type, strlen("dtype, shape")),
                                       .values = LEAST_VALUES};
    size_t name = MIN(MAX(self->columns.name, LEAST_NAME), MOST_NAME);
    size_t used = LEAST_NAME + GAP + columns.type + GAP + LEAST_VALUES;
    columns.figures = self->trained_count || self->changing_run ? 2 * (FIGURE_WIDTH + 1) : 0;
    if (used + columns.figures > width) columns.figures = 0;
    size_t spare = width - MIN(used + columns.figures, width);
    columns.name = LEAST_NAME + MIN(name - LEAST_NAME, spare);
    spare -= columns.name - LEAST_NAME;
    columns.bar = spare >= BAR_WIDTH + GAP ? BAR_WIDTH + GAP : 0;
    columns.values += MIN(spare - columns.bar, MOST_VALUES - LEAST_VALUES);
    return columns;
}

static void draw_heading(const struct listing *listing, size_t width, struct row *row) {
    struct variable_columns columns = fit_columns((const struct variables *)listing, width);
    row_add(row, STYLE_HEADING, "%-*s%-*s%-*.*s%-*s", (int)columns.name + GAP, "variable", (int)columns.type + GAP,
            "dtype, shape", (int)columns.bar, (int)columns.bar, "health", (int)columns.values, "values");
    if (columns.figures) row_add(row, STYLE_HEADING, " %*s %*s", FIGURE_WIDTH, "max grad", FIGURE_WIDTH, "max change");
}

static void add_figure(struct row *row, double figure) {
    if (isfinite(figure))
        row_add(row, figure == 0 ? STYLE_WARNING : STYLE_PLAIN, " %*.3g", FIGURE_WIDTH, figure);
    else
        row_add(row, STYLE_BAD, " %*s", FIGURE_WIDTH, "nan/inf");
}

// Standing still is worth a warning only in what is trained.
static void add_figures(const struct variables *self, size_t index, struct row *row) {
    const struct variable_facts *facts = facts_of(self, index);
    const struct dump_entry *gradient = gradient_of(self, index);
    if (gradient && gradient->detail == DETAIL_ALL && stats_magnitude(&gradient->stats) >= 0)
        add_figure(row, stats_magnitude(&gradient->stats));
    else
        row_add(row, STYLE_PLAIN, " %*s", FIGURE_WIDTH, "");
    if (!facts->before || !facts->value) return;
    if (facts->change.by > LIKENESS_ELEMENTS)
        row_add(row, STYLE_PLAIN, " %*s", FIGURE_WIDTH,
                tensor_identical(facts->before, facts->value) ? "none" : "changed");
    else if (facts->change.max_abs != 0)
        add_figure(row, facts->change.max_abs);
    else
        row_add(row, self->rows.items[index].part_count ? STYLE_WARNING : STYLE_QUIET, " %*s", FIGURE_WIDTH, "none");
}

static void draw(const struct listing *listing, size_t shown, size_t width, struct row *row) {
    const struct variables *self = (const struct variables *)listing;
    size_t index = self->shown.items[shown];
    struct variable_row own = self->rows.items[index];
    SCOPED(row) cell = {0};
    if (own.kind == ROW_LAYER) {
        row_add(&cell, STYLE_HEADING, "%.*s", BYTES_ARGS(own.label.size ? own.label : bytes_of("(no layer)")));
        row_add_fitted_name(row, NULL, &cell, 0, width);
        return;
    }
    struct variable_columns columns = fit_columns(self, width);
    const char *mark = !own.part_count ? "  " : self->facts[index].is_open ? "▾ " : "▸ ";
    row_add(&cell, STYLE_QUIET, "%*s%s", (int)indent_of(own) - 2, "", mark);
    row_add(&cell, is_bad(self, index) ? STYLE_BAD : STYLE_NAME, "%.*s", BYTES_ARGS(own.label));
    row_add_fitted_name(row, &self->names, &cell, 1, columns.name);
    size_t column = columns.name + GAP;
    row_pad(row, column);
    if (!has_value(self, index)) {
        row_add(row, STYLE_QUIET, "no value in this run");
        return;
    }
    struct cells cells = {.entry = &facts_of(self, index)->shown.entry};
    row_add_cell_type(row, cells, true);
    row_pad(row, column += columns.type + GAP);
    if (columns.bar) {
        row_add_health_bar(row, cells.entry, BAR_WIDTH);
        row_pad(row, column += columns.bar);
    }
    row_clear(&cell);
    row_add_cell_values(&cell, cells, columns.values);
    row_add_clipped(row, &cell, columns.values);
    if (row_width(row) < column + columns.values) row_pad(row, column + columns.values);
    if (columns.figures) add_figures(self, index, row);
}

static void add_part(const struct variables *self, size_t index, struct page *page) {
    struct variable_row own = self->rows.items[index];
    if (!has_value(self, index)) return;
    const struct shown_tensor *shown = &facts_of(self, index)->shown;
    SCOPED(row) name = {0};
    row_add_tensor_name(&name, shown);
    struct row *row = page_row(page);
    row_add(row, is_bad(self, index) ? STYLE_BAD : STYLE_NAME, "%.*s", BYTES_ARGS(own.label));
    if (name.spans.count && name.spans.items[0].link) row_link(row, "%s", span_link(&name, name.spans.items));
    row_add(row, STYLE_PLAIN, "  ");
    row_add_health(row, &shown->entry);
}

static void add_change(const struct variables *self, const struct variable_facts *facts, struct page *page) {
    uint64_t run = self->changing_run;
    if (!facts->before || !facts->value || facts->change.by > LIKENESS_ELEMENTS) return;
    if (isinf(facts->change.max_abs))
        page_say(page, STYLE_BAD, "Run %" PRIu64 " changed %zu of %zu, to or from NaN or Inf too.", run,
                 facts->change.unequal, facts->value->count);
    else if (facts->change.unequal)
        page_say(page, STYLE_PLAIN, "Run %" PRIu64 " changed %zu of %zu, by up to %s.", run, facts->change.unequal,
                 facts->value->count, NUMBER_BRIEF(facts->change.max_abs));
    else
        page_say(page, STYLE_PLAIN, "Run %" PRIu64 " has not changed it.", run);
}

static gdbg_status *describe(const struct listing *listing, size_t width, size_t height, struct page *page) {
    const struct variables *self = (const struct variables *)listing;
    size_t index = self->shown.items[listing->cursor];
    index += self->rows.items[index].kind == ROW_LAYER;
    if (!has_value(self, index)) return NULL;
    const struct variable_facts *facts = facts_of(self, index);
    AUTO(page) notes = NULL;
    TRY(page_new(false, &notes));
    add_change(self, facts, notes);
    for (size_t i = 1; i <= self->rows.items[index].part_count; i++) add_part(self, index + i, notes);
    return preview_describe_value(listing->shell, &facts->shown, facts->entry, notes, width, height, page);
}

// The listing

// A layer stands for its first variable.
static struct pick pick(const struct listing *listing, size_t shown) {
    const struct variables *self = (const struct variables *)listing;
    size_t index = self->shown.items[shown];
    index += self->rows.items[index].kind == ROW_LAYER;
    struct edge tensor = self->rows.items[index].tensor;
    if (self->facts[index].entry) tensor = self->facts[index].entry->tensor;
    return (struct pick){tensor.node, tensor.slot, self->facts[index].entry, .is_value = true,
                         .is_bad = is_bad(self, index)};
}

static bool is_wanted(const struct variables *self, size_t index, const struct regex *regex) {
    struct variable_row row = self->rows.items[index];
    bool by_label = false, by_name = false;
    if (!regex) return row.kind != ROW_LAYER && is_bad(self, index);
    if (is_part(row) && !self->facts[row.owner].is_open) return false;
    status_free(regex_test(regex, row.label, &by_label));
    if (row.tensor.node) status_free(regex_test(regex, bytes_of(row.tensor.node->name), &by_name));
    return by_label || by_name;
}

static bool find(struct listing *listing, const struct regex *regex, int direction) {
    struct variables *self = (struct variables *)listing;
    size_t count = self->rows.count, from = self->shown.items[listing->cursor];
    for (size_t distance = 1; distance <= count; distance++) {
        size_t index = (from + (direction > 0 ? distance : count - distance)) % count;
        if (!is_wanted(self, index, regex)) continue;
        if (is_part(self->rows.items[index])) self->facts[self->rows.items[index].owner].is_open = true;
        show_row(self, index);
        return true;
    }
    return false;
}

// Enter is left to open the values.
static gdbg_status *walk(struct listing *listing, int direction, bool *handled) {
    struct variables *self = (struct variables *)listing;
    size_t index = self->shown.items[listing->cursor];
    if (!direction || (direction > 0 && !self->rows.items[index].part_count)) return NULL;
    if (is_part(self->rows.items[index])) index = self->rows.items[index].owner;
    self->facts[index].is_open = direction > 0;
    show_row(self, index);
    *handled = true;
    return NULL;
}

bool variables_can_open(const struct listing *listing) {
    const struct variables *self = (const struct variables *)listing;
    size_t index = self->shown.items[listing->cursor];
    return self->rows.items[index].part_count && !self->facts[index].is_open;
}

static void summarise(const struct listing *listing, struct row *row) {
    const struct variables *self = (const struct variables *)listing;
    row_add(row, STYLE_PLAIN, "%zu variable%s", self->variable_count, PLURAL(self->variable_count));
    if (self->element_count)
        row_add(row, STYLE_PLAIN, " with %" PRIu64 " element%s", self->element_count, PLURAL(self->element_count));
    if (self->trained_count)
        row_add(row, STYLE_PLAIN, "; %zu %s trained", self->trained_count, self->trained_count == 1 ? "is" : "are");
    if (self->slot_count) row_add(row, STYLE_PLAIN, ", with %zu more as slots", self->slot_count);
}

static void variables_free(struct listing *listing) {
    struct variables *self = (struct variables *)listing;
    for (size_t i = 0; self->facts && i < self->rows.count; i++) {
        tensor_release(self->facts[i].value);
        tensor_release(self->facts[i].before);
    }
    recorder_release(self->recorder);
    name_census_free(&self->names);
    free(self->facts);
    free(self->rows.items);
    free(self->shown.items);
    free(self);
}

static const struct listing_class variables_class = {draw_heading,   draw, pick, summarise,
                                                     variables_free, walk, find, describe};

// Gathering

// What a run may execute, so that a saver is not taken for a user of the variables. NULL if that is not known.
static gdbg_status *mark_needed(const struct model *model, const edge_list *fetches, const node_list *targets,
                                bool **out) {
    AUTO_FREE node_list pending = {0};
    for (size_t i = 0; i < fetches->count; i++) TRY(VEC_PUSH(&pending, fetches->items[i].node));
    for (size_t i = 0; i < targets->count; i++) TRY(VEC_PUSH(&pending, targets->items[i]));
    if (pending.count) TRY(NEW(*out, model->nodes.count));
    while (pending.count) {
        const struct node *node = pending.items[--pending.count];
        if ((*out)[node->id]) continue;
        (*out)[node->id] = true;
        for (int i = 0; i < node->input_count; i++) TRY(VEC_PUSH(&pending, node->inputs[i].node));
        for (int i = 0; i < node->control_count; i++) TRY(VEC_PUSH(&pending, node->controls[i]));
        const struct graph *callee = NULL;
        for (int i = 0; (callee = node_callee(node, i)); i++) {
            bool is_new = callee->nodes.count && !(*out)[callee->nodes.items[0]->id];
            for (size_t each = 0; is_new && each < callee->nodes.count; each++)
                TRY(VEC_PUSH(&pending, callee->nodes.items[each]));
        }
    }
    return NULL;
}

static gdbg_status *find_rows(struct variables *self, const struct debugger *debugger) {
    const struct model *model = debugger_model(debugger);
    const struct job *job = debugger_is_live(debugger) ? debugger_job_in_view(debugger) : NULL;
    const struct dump *dump = debugger_dump_at_hand(debugger);
    AUTO_FREE bool *included = NULL;
    if (job || dump)
        TRY(mark_needed(model, job ? &job->fetches : &dump->fetches, job ? &job->targets : &dump->targets, &included));
    SCOPED(training) training = {0};
    SCOPED(layer_map) map = {0};
    TRY(training_find(model, included, &training));
    TRY(layer_map_init(&map, model));
    self->trained_count = training.variables.count;
    TRY(variable_rows_find(&training, &map, &self->rows));
    if (!self->rows.count) return status_new(GDBG_NOT_FOUND, "The model has no variables.");
    TRY(NEW(self->facts, self->rows.count));
    return VEC_RESERVE(&self->shown, self->rows.count);
}

// A run that cannot be replayed still has variables worth listing.
static gdbg_status *take_earlier_values(struct variables *self, struct debugger *debugger) {
    const struct plan *plan = debugger_job_in_view(debugger)->plan;
    if (!debugger_run_number(debugger) || (plan && !(plan_effects(plan) & EFFECT_WRITES_VARIABLE))) return NULL;
    AUTO_FREE node_list nodes = {0};
    AUTO_FREE index_list rows = {0};
    for (size_t i = 0; i < self->rows.count; i++) {
        const struct node *node = self->rows.items[i].tensor.node;
        if (!node || !node_is_variable(node)) continue;
        TRY(VEC_PUSH(&nodes, node));
        TRY(VEC_PUSH(&rows, i));
    }
    AUTO_FREE gdbg_tensor **values = NULL;
    TRY(NEW(values, nodes.count));
    if (nodes.count && status_ok(debugger_values_at_start(debugger, &nodes, values)))
        self->changing_run = debugger_run_number(debugger);
    for (size_t i = 0; i < rows.count; i++) self->facts[rows.items[i]].before = values[i];
    return NULL;
}

// Where the optimizer is outside the graph, a weight is fed, and shows what the step before has done to it.
static gdbg_status *take_fed_weight(struct variables *self, const struct feed *feed, struct variable_facts *facts) {
    const struct debugger *debugger = shell_debugger(self->listing.shell);
    const struct job *job = debugger_job_in_view(debugger);
    uint64_t run = MAX(debugger_run_number(debugger), 1);
    const struct capture_run *now = capture_run(feed->capture, run), *before = capture_run(feed->capture, run - 1);
    TRY(job_feed_value(job, feed, run, &facts->value));
    if (!now || !before || before->kind != now->kind || before->step + 1 != now->step) return NULL;
    self->changing_run = run - 1;
    return job_feed_value(job, feed, run - 1, &facts->before);
}

static gdbg_status *take_value(struct variables *self, const struct entry_index *executions, size_t index) {
    struct debugger *debugger = shell_debugger(self->listing.shell);
    struct edge tensor = self->rows.items[index].tensor;
    struct variable_facts *facts = &self->facts[index];
    gdbg_tensor *value = NULL;
    if (node_is_variable(tensor.node) && debugger_is_live(debugger))
        TRY(debugger_variable_value(debugger, tensor.node, &value));
    else if (node_is_resource_variable(tensor.node) && executions->dump) {
        AUTO_FREE index_list reads = {0};
        TRY(lookup_variable_reads(executions->dump, tensor.node, &reads));
        if (reads.count) facts->entry = &executions->dump->entries.items[reads.items[reads.count - 1]];
    } else {
        facts->entry = entry_index_before(executions, tensor, NULL);
        const struct feed *feed =
            debugger_is_live(debugger) ? job_find_feed(debugger_job_in_view(debugger), tensor) : NULL;
        if (feed && feed->capture) return take_fed_weight(self, feed, facts);
        const struct attr *stored =
            !facts->entry && node_flow(tensor.node) == FLOW_CONSTANT ? node_attr(tensor.node, "value") : NULL;
        if (stored && stored->kind == ATTR_TENSOR) return literal_expand(stored->tensors, &facts->value);
    }
    if (value) facts->value = tensor_retain(value);
    return NULL;
}

static gdbg_status *take_values(struct variables *self, const struct dump *dump) {
    struct entry_index executions = {0};
    gdbg_status *problem = entry_index_init(&executions, dump);
    for (size_t i = 0; i < self->rows.count && !problem; i++) {
        if (self->rows.items[i].kind != ROW_LAYER) problem = take_value(self, &executions, i);
    }
    entry_index_free(&executions);
    return problem;
}

static gdbg_status *suit_row(struct variables *self, size_t index) {
    struct variable_row row = self->rows.items[index];
    const gdbg_tensor *value = self->facts[index].value;
    struct dump_entry entry = {0};
    if (self->facts[index].entry) entry = *self->facts[index].entry;
    if (value) entry = (struct dump_entry){.dtype = value->dtype, .rank = value->shape.rank, .dims = value->shape.dims};
    columns_suit(&self->columns, indent_of(row) + row.label.size, (struct cells){"", &entry});
    self->slot_count += row.kind == ROW_SLOT;
    if (row.kind == ROW_VARIABLE) {
        self->variable_count++;
        if (entry.dtype != DT_INVALID) self->element_count += (uint64_t)MAX(dump_entry_count(&entry), 0);
    }
    return index % name_census_stride(self->rows.count) ? NULL : name_census_add(&self->names, row.label);
}

gdbg_status *variables_new(struct shell *shell, const struct listing *earlier, struct listing **out) {
    struct debugger *debugger = shell_debugger(shell);
    struct variables *self = NULL;
    TRY(NEW(self, 1));
    AUTO(listing) listing = &self->listing;
    *listing = (struct listing){&variables_class, shell};
    TRY(find_rows(self, debugger));
    // These two come first, since they may replay.
    if (debugger_is_live(debugger)) TRY(take_earlier_values(self, debugger));
    if (self->trained_count && debugger_run_number(debugger))
        status_free(debugger_dump(debugger, &(const struct dump *){NULL}));
    self->recorder = debugger_hold_dump(debugger);
    TRY(take_values(self, debugger_dump_at_hand(debugger)));
    for (size_t i = 0; i < self->rows.count; i++) {
        if (self->rows.items[i].kind != ROW_LAYER) TRY(suit_row(self, i));
    }
    const struct variables *before = (const struct variables *)earlier;
    bool is_alike = before && before->rows.count == self->rows.count;
    for (size_t i = 0; is_alike && i < self->rows.count; i++) self->facts[i].is_open = before->facts[i].is_open;
    show_row(self, is_alike ? before->shown.items[earlier->cursor] : 1);
    *out = STEAL(listing);
    return NULL;
}
