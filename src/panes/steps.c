#include "src/panes/steps.h"

#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"
#include "runtime/graph/titles.h"
#include "runtime/state/variable.h"
#include "src/debugger/queries.h"
#include "src/job/find.h"
#include "src/layers/layer_map.h"
#include "src/panes/preview.h"
#include "src/views/columns.h"
#include "src/views/entry_index.h"
#include "src/views/stop_view.h"

#include <inttypes.h>

enum { MOST_OUTPUTS = 4, MOST_DUMPED_UNASKED = 5000, LOW_PANE = 13, MANY_VARIABLES = 5 };

struct seen_variable {
    struct shown_tensor shown; // holds its value
    bool changed;
};

struct steps {
    struct listing listing;
    struct entry_index executions;
    struct columns columns;
    struct name_census names;
    VEC(struct seen_variable) variables; // in the order of their ids
    size_t changed_count;
    struct page *present; // about the last node and the next
};

// A replay replaces the run with its like, so it is not kept.
static struct run_step step_at(const struct listing *listing, size_t index) {
    return run_step_at(debugger_state(shell_debugger(listing->shell)).run, index);
}

static struct pick pick(const struct listing *listing, size_t index) {
    struct run_step step = step_at(listing, index);
    if (!step.node || step.state != STEP_IS_DONE) return (struct pick){step.node};
    return (struct pick){
        step.node, 0,
        entry_index_before(&((const struct steps *)listing)->executions, (struct edge){step.node, 0}, NULL)};
}

static void draw_heading(const struct listing *listing, size_t width, struct row *row) {
    struct columns columns = columns_fit(((const struct steps *)listing)->columns, width);
    columns_draw_heading(&columns, "   node", row);
}

static int compare_to_seen(const void *node, const void *seen) {
    size_t a = ((const struct node *)node)->id, b = ((const struct seen_variable *)seen)->shown.entry.tensor.node->id;
    return (a > b) - (a < b);
}

// A handle says nothing, so it is shown as the variable that it stands for.
static const struct dump_entry *entry_to_show(const struct steps *steps, const struct dump_entry *entry) {
    if (!entry || entry->dtype != DT_RESOURCE || !steps->variables.count) return entry;
    const struct seen_variable *seen =
        bsearch(entry->tensor.node, steps->variables.items, steps->variables.count, sizeof *seen, compare_to_seen);
    return seen ? &seen->shown.entry : entry;
}

static void draw(const struct listing *listing, size_t index, size_t width, struct row *row) {
    struct run_step step = step_at(listing, index);
    if (!step.node) {
        row_add(row, STYLE_QUIET, "   ── loop ──");
        return;
    }
    const struct dump_entry *entry = entry_to_show((const struct steps *)listing, pick(listing, index).entry);
    enum style style = step.state == STEP_IS_DONE   ? STYLE_NAME
                       : step.state == STEP_IS_NEXT ? STYLE_HEADING
                                                    : STYLE_PLAIN;
    SCOPED(row) name = {0};
    row_add(&name, STYLE_BAD, "%s", debugger_breakpoint_at(shell_debugger(listing->shell), step.node) ? "●" : " ");
    row_add(&name, STYLE_GOOD, "%s ", step.state == STEP_IS_NEXT ? "▶" : " ");
    row_add(&name, entry && !stats_are_finite(&entry->stats) ? STYLE_BAD : style, "%s", step.node->name);
    const char *note = step.state == STEP_IS_DEAD ? "not taken" : NULL;
    if (step.state == STEP_IS_NEXT)
        note = debugger_state(shell_debugger(listing->shell)).stop == STOP_FAILED ? "failed" : "runs next";
    struct columns columns = columns_fit(((const struct steps *)listing)->columns, width);
    columns_draw(&columns, &((const struct steps *)listing)->names, &name, 2,
                 (struct cells){step.node->op->name, entry, .note = note}, row);
}

// A low pane cuts its rows, so the tensor's name in one makes way for its shape.
static void add_keeping_shape(const struct steps *steps, const struct row *line, size_t width, struct page *page) {
    size_t name = 0;
    while (name < line->spans.count && !line->spans.items[name].link) name++;
    const char *bracket = name < line->spans.count ? strchr(line->text.data + line->spans.items[name].end, ']') : NULL;
    size_t end = bracket ? (size_t)(bracket + 1 - line->text.data) : 0;
    SCOPED(row) head = {0};
    row_add_part(&head, line, 0, end);
    for (name = 0; name < head.spans.count && !head.spans.items[name].link;) name++;
    struct row *row = page_row(page);
    row_add_fitted_name(row, &steps->names, &head, name, width - MIN(1, width));
    row_add_part(row, line, end, SIZE_MAX);
}

static void add_variables(const struct steps *steps, bool changed, size_t width, size_t height, struct page *page) {
    for (size_t i = 0; i < steps->variables.count && page_row_count(page) < height; i++) {
        if (steps->variables.items[i].changed != changed) continue;
        SCOPED(row) line = {0};
        row_add(&line, STYLE_WARNING, "%s", changed ? "* " : "  ");
        row_add_summary(&line, &steps->variables.items[i].shown);
        add_keeping_shape(steps, &line, width, page);
    }
}

// The outputs of the node that ran last.
static void add_outputs(const struct steps *steps, struct page *page) {
    const struct dump *dump = steps->executions.dump;
    size_t end = dump ? dump->entries.count : 0, begin = end;
    if (!end) return;
    const struct node *node = dump->entries.items[end - 1].tensor.node;
    while (begin && end - begin < MIN((size_t)node->output_count, MOST_OUTPUTS) &&
           dump->entries.items[begin - 1].tensor.node == node)
        begin--;
    page_say(page, STYLE_HEADING, "Last computed");
    for (size_t i = begin; i < end; i++) {
        struct shown_tensor shown = shown_entry(entry_to_show(steps, &dump->entries.items[i]));
        struct row *row = page_row(page);
        row_add(row, STYLE_PLAIN, "  ");
        row_add_summary(row, &shown);
    }
}

static gdbg_status *describe(const struct listing *listing, size_t width, size_t height, struct page *page) {
    const struct steps *steps = (const struct steps *)listing;
    struct pick picked = listing_pick(listing);
    if (picked.entry) {
        preview_describe(listing->shell, picked, width, height, page);
        return NULL;
    }
    SCOPED(row) line = {0};
    if (height > LOW_PANE) width = SIZE_MAX;
    for (size_t i = 0; i < page_row_count(steps->present) && i < height; i++) {
        TRY(page_read_row(steps->present, i, &line));
        add_keeping_shape(steps, &line, width, page);
    }
    if (steps->variables.count) {
        struct row *row = page_row(page);
        row_add(row, STYLE_HEADING, "Variables");
        if (steps->changed_count) row_add(row, STYLE_WARNING, "  * %zu changed", steps->changed_count);
    }
    add_variables(steps, true, width, height, page);
    add_variables(steps, false, width, height, page);
    return NULL;
}

// A SavedModel's run begins with a node for each of its variables.
static void offer_to_pass_variables(const struct steps *steps, struct page *page) {
    size_t count = 0;
    for (size_t i = steps->listing.cursor; i < steps->listing.count; i++, count++) {
        const struct node *node = step_at(&steps->listing, i).node;
        if (!node || !node_is_variable(node)) break;
    }
    if (count < MANY_VARIABLES) return;
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "%zu variables come next. To pass them: ", count);
    row_add(row, STYLE_COMMAND, "step -t %zu", count);
    row_link(row, "step -t %zu", count);
}

// Made once, since it measures the inputs.
static gdbg_status *describe_present(struct steps *steps) {
    struct debugger *debugger = shell_debugger(steps->listing.shell);
    TRY(page_new(false, &steps->present));
    struct debugger_state state = debugger_state(debugger);
    offer_to_pass_variables(steps, steps->present);
    if (state.stop == STOP_FAILED && state.failure)
        row_add(page_row(steps->present), STYLE_BAD, "%.*s", (int)strcspn(state.failure, "\n"), state.failure);
    else
        add_outputs(steps, steps->present);
    const struct node *next = state.at.node;
    if (!next) return NULL;
    struct row *row = page_row(steps->present);
    row_add(row, STYLE_HEADING, "%s ", next->input_count ? "Inputs of" : "No inputs to");
    row_add_node_name(row, next);
    return arguments_view(debugger, false, steps->present);
}

static void summarise(const struct listing *listing, struct row *row) {
    const struct run *run = debugger_state(shell_debugger(listing->shell)).run;
    row_add(row, STYLE_PLAIN, "%s", run_depth(run) ? "In main" : "In the main graph");
    for (size_t depth = 0; depth < run_depth(run); depth++) {
        struct run_frame frame = run_frame_at(run, depth);
        const struct graph *function = call_is_nameless(frame.node) ? node_callee(frame.node, 0) : NULL;
        struct bytes name = function ? function_title(function) : attr_string(frame.node, "frame_name");
        row_add(row, STYLE_PLAIN, " ▸ %.*s", BYTES_ARGS(name.size ? name : bytes_of(frame.node->name)));
        if (frame.iteration >= 0) row_add(row, STYLE_PLAIN, ", iteration %" PRId64, frame.iteration);
    }
    if (!((const struct steps *)listing)->executions.dump)
        row_add_prose(row, STYLE_QUIET, bytes_of("; `lt` adds values"));
}

static void steps_free(struct listing *listing) {
    struct steps *steps = (struct steps *)listing;
    entry_index_free(&steps->executions);
    for (size_t i = 0; i < steps->variables.count; i++) tensor_release(steps->variables.items[i].shown.value);
    free(steps->variables.items);
    page_release(steps->present);
    name_census_free(&steps->names);
    free(steps);
}

static const struct listing_class steps_class = {draw_heading, draw, pick, summarise, steps_free, .describe = describe};

// A value that is held cannot be written in place, so one that is still there need not be measured again.
static gdbg_status *see_variables(struct steps *steps, const struct steps *earlier, const node_list *changed) {
    const struct debugger *debugger = shell_debugger(steps->listing.shell);
    const node_list *nodes = &debugger_model(debugger)->main.nodes;
    for (size_t i = 0; i < nodes->count; i++) {
        const struct node *node = nodes->items[i];
        if (!node_is_variable(node) || node->defect) continue;
        gdbg_tensor *value = NULL;
        TRY(debugger_variable_value(debugger, node, &value));
        const struct shown_tensor *before = earlier && steps->variables.count < earlier->variables.count
                                                ? &earlier->variables.items[steps->variables.count].shown
                                                : NULL;
        struct seen_variable seen = {
            before && before->value == value ? *before : shown_live(debugger, (struct edge){node, 0}, value)};
        seen.shown.is_variable = true;
        seen.changed = node_list_has(changed, node);
        steps->changed_count += seen.changed;
        TRY(VEC_PUSH(&steps->variables, seen));
        tensor_retain(value);
    }
    return NULL;
}

// Once a run is dumped the rest of it is too, and a loop may make any number of tensors.
static bool is_quick_to_dump(const struct model *model) {
    for (size_t i = 0; i < MIN(model->nodes.count, MOST_DUMPED_UNASKED); i++) {
        enum op_flow flow = node_flow(model->nodes.items[i]);
        if (flow == FLOW_WHILE || flow == FLOW_NEXT_ITERATION) return false;
    }
    return model->nodes.count <= MOST_DUMPED_UNASKED;
}

gdbg_status *steps_new(struct shell *shell, const struct listing *earlier, struct listing **out) {
    struct debugger *debugger = shell_debugger(shell);
    AUTO_FREE node_list changed = {0};
    // These two come first, since they may replay. Without a dump the nodes are still worth listing.
    if (debugger_state(debugger).stepping) TRY(debugger_find_changes(debugger, &changed));
    if (debugger_state(debugger).in_run && is_quick_to_dump(debugger_model(debugger)))
        status_free(debugger_dump(debugger, &(const struct dump *){NULL}));
    struct debugger_state state = debugger_state(debugger);
    const struct run *run = state.in_run ? state.run : NULL;
    if (!run) return status_new(GDBG_FAILED_PRECONDITION, "No run is paused. `step` or `invoke_stepper` begins one.");
    struct steps *steps = NULL;
    TRY(NEW(steps, 1));
    AUTO(listing) listing = &steps->listing;
    *listing = (struct listing){&steps_class, shell, run_step_count(run), run_next_step(run)};
    TRY(entry_index_init(&steps->executions, debugger_dump_at_hand(debugger)));
    steps->columns.type = steps->columns.terse_type =
        strlen("float32 [10,10]"); // so that they stay put as the values come
    TRY(see_variables(steps, (const struct steps *)earlier, &changed));
    for (size_t i = 0; i < listing->count; i++) {
        struct pick step = pick(listing, i);
        if (!step.node) continue;
        columns_suit(&steps->columns, strlen("*> ") + strlen(step.node->name),
                     (struct cells){step.node->op->name, entry_to_show(steps, step.entry)});
        if (i % name_census_stride(listing->count) == 0) TRY(name_census_add(&steps->names, bytes_of(step.node->name)));
    }
    TRY(describe_present(steps));
    *out = STEAL(listing);
    return NULL;
}
