// Commands that show where a paused run is.
#include "src/commands/tables.h"

#include "src/debugger/inject.h"
#include "src/views/stop_view.h"
#include "src/views/summary.h"

#include <inttypes.h>

// The thread that is being browsed.
struct shown_position {
    const struct run *run;
    size_t thread;
};

static gdbg_status *find_position(const struct debugger *debugger, bool unfinished, struct shown_position *out) {
    const struct driver *driver = &debugger->driver;
    if (unfinished ? !driver_in_run(driver) || !driver->at.node : !driver->run) {
        return status_new(GDBG_FAILED_PRECONDITION,
                          "no run is paused at a node; `invoke_stepper`, `step` or `break` will pause one");
    }
    out->run = debugger_run_in_view(debugger, &out->thread);
    if (out->run && (!unfinished || run_next_node(out->run))) return NULL;
    return status_new(GDBG_FAILED_PRECONDITION, "%s is at no node now; `info threads` shows which thread has stopped",
                      driver_thread_name(driver, out->thread));
}

// The sorted nodes

struct listed_node {
    struct run_step step;
    size_t index;
    bool overridden, dirty, breakpoint;
};

static void draw_node(const void *data, size_t index, struct row *row) {
    const struct listed_node *listed = (const struct listed_node *)data + index;
    const struct node *node = listed->step.node;
    bool is_next = listed->step.state == STEP_IS_NEXT;
    row_add(row, STYLE_BAD, "%s", listed->breakpoint ? "*" : " ");
    row_add(row, STYLE_GOOD, "%s", is_next ? "-->" : "   ");
    row_add(row, STYLE_QUIET, "%6zu  %-5s", listed->index,
            listed->step.state == STEP_IS_DONE   ? "done"
            : listed->step.state == STEP_IS_DEAD ? "dead"
                                                 : "");
    row_add_node_name(row, node);
    row_add(row, STYLE_OP, " (%s)", node->op->name);
    if (listed->step.fed && !node->graph->name) row_add(row, STYLE_QUIET, " fed");
    if (listed->overridden) row_add(row, STYLE_WARNING, " overridden");
    if (listed->dirty) row_add(row, STYLE_WARNING, " dirty");
}

static void write_node(const struct listed_node *listed, struct json *json) {
    static const char *const states[] = {
        [STEP_IS_DONE] = "done", [STEP_IS_DEAD] = "dead", [STEP_IS_NEXT] = "next", [STEP_IS_AHEAD] = "ahead"};
    json_open(json, NULL, '{');
    json_uint(json, "index", listed->index);
    json_text(json, "node", listed->step.node->name);
    json_text(json, "op", listed->step.node->op->name);
    json_text(json, "state", states[listed->step.state]);
    json_bool(json, "overridden", listed->overridden);
    json_bool(json, "dirty", listed->dirty);
    json_bool(json, "breakpoint", listed->breakpoint);
    json_close(json, '}');
}

// Lists the steps from `begin` up to `end`, or so many round the next one.
static gdbg_status *list_steps(struct debugger *debugger, size_t begin, size_t end, size_t around, struct page *page) {
    struct shown_position position = {0};
    TRY(find_position(debugger, false, &position));
    AUTO_FREE node_list changed = {0};
    if (debugger->stepper.open) TRY(debugger_find_changes(debugger, &changed));
    const struct run *run = debugger_run_in_view(debugger, &position.thread); // that may have replayed it
    if (around) {
        begin = run_next_step(run) - MIN(run_next_step(run), around);
        end = begin + 2 * around + 1;
    }
    end = MIN(end, run_step_count(run));
    struct listed_node *nodes = NULL;
    TRY(ARENA_NEW(page_arena(page), nodes, end - MIN(begin, end)));
    size_t count = 0;
    json_open(page_json(page), "nodes", '[');
    for (size_t i = begin; i < end; i++) {
        struct run_step step = run_step_at(run, i);
        if (!step.node) continue;
        nodes[count] =
            (struct listed_node){step, i, debugger_overrides(debugger, step.node), node_list_has(&changed, step.node),
                                 debugger_breakpoint_at(debugger, step.node) != NULL};
        write_node(&nodes[count++], page_json(page));
    }
    json_close(page_json(page), ']');
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "Run %" PRIu64, debugger_run_number(debugger));
    if (count) row_add_place(row, nodes[0].step.node, run_iteration(run));
    if (position.thread != MAIN_THREAD)
        row_add(row, STYLE_QUIET, " on %s", debugger_thread_name(debugger, position.thread));
    page_add_rows(page, count, draw_node, nodes);
    return NULL;
}

struct bounds_args {
    int64_t lower, upper;
};

static gdbg_status *list_sorted_nodes(struct shell *shell, const void *parsed, struct page *page) {
    const struct bounds_args *args = parsed;
    return list_steps(shell->debugger, (size_t)args->lower, (size_t)args->upper, 0, page);
}

static gdbg_status *list_around(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    return list_steps(shell->debugger, 0, 0, 5, page);
}

// Frames

static void add_frame(size_t number, const struct node *node, int64_t iteration, struct page *page) {
    struct json *json = page_json(page);
    json_open(json, NULL, '{');
    json_text(json, "node", node->name);
    json_text(json, "op", node->op->name);
    json_text(json, "function", node->graph->name);
    if (iteration >= 0) json_int(json, "iteration", iteration);
    json_close(json, '}');
    struct row *row = page_row(page);
    row_add(row, STYLE_QUIET, "#%-2zu ", number);
    struct bytes loop = attr_string(node, "frame_name");
    if (number && loop.size)
        row_add(row, STYLE_PLAIN, "loop %s", loop.data);
    else
        row_add_node_name(row, node);
    if (!number || !loop.size) row_add(row, STYLE_OP, " (%s)", node->op->name);
    row_add_place(row, node, iteration);
}

static gdbg_status *backtrace(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    const struct debugger *debugger = shell->debugger;
    struct shown_position position = {0};
    TRY(find_position(debugger, true, &position));
    const struct run *run = position.run;
    size_t depth = run_depth(run);
    json_open(page_json(page), "frames", '[');
    add_frame(0, run_next_node(run), -1, page);
    for (size_t i = 1; i <= depth; i++)
        add_frame(i, run_frame_at(run, depth - i).node, run_frame_at(run, depth - i).iteration, page);
    json_close(page_json(page), ']');
    json_uint(page_json(page), "run", debugger_run_number(debugger));
    const char *thread = debugger_thread_name(debugger, position.thread);
    json_text(page_json(page), "thread", thread);
    row_add(page_row(page), STYLE_QUIET, "#%-2zu %s, in run %" PRIu64, depth + 1, thread,
            debugger_run_number(debugger));
    return NULL;
}

static gdbg_status *info_args(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    struct shown_position position = {0};
    TRY(find_position(shell->debugger, true, &position));
    const struct node *node = run_next_node(position.run);
    struct row *row = page_row(page);
    row_add_node_name(row, node);
    row_add(row, STYLE_OP, " (%s)", node->op->name);
    row_add(row, STYLE_PLAIN, node->input_count ? " takes:" : " has no inputs.");
    return arguments_view(shell->debugger, true, page);
}

const struct command position_commands[] = {
    {"list", "l", "List the nodes round the next one.", list_around, NO_ARGS, "list", .live = true},
    {"list_sorted_nodes", "lsn", "List the nodes of the current graph or function, in the order in which they run.",
     list_sorted_nodes,
     ARGS(bounds_args,
          {"--lower_bound", ARG_NUMBER, offsetof(struct bounds_args, lower), "From this index.", "-l", "A"},
          {"--upper_bound", ARG_NUMBER, offsetof(struct bounds_args, upper), "Up to this one, which is left out.", "-u",
           "B", .fallback = INT64_MAX}),
     "lsn -l 0 -u 20",
     "--> marks the next node and * a breakpoint. A dead node was on a branch that was not taken. A dirty variable has "
     "changed since the stepper opened.",
     .live = true},
    {"backtrace", "bt where", "Show the calls and loops that the run is inside.", backtrace, NO_ARGS, "backtrace",
     .live = true},
    {"info args", NULL, "Show the inputs of the next node.", info_args, NO_ARGS, "info args", .live = true},
    {0},
};
