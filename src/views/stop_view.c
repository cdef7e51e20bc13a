#include "src/views/stop_view.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/graph/titles.h"
#include "src/job/find.h"
#include "src/views/change_view.h"
#include "src/views/greeting_view.h"
#include "src/views/layer_summary.h"
#include "src/views/tensor_list.h"
#include "src/views/value_view.h"
#include "src/watch/visible.h"

#include <inttypes.h>

enum { MOST_LISTED = 12, MOST_ARGUMENTS = 8 };

static size_t most_printed(const struct debugger *debugger) {
    return (size_t)debugger_setting(debugger, SETTING_PRINT_ELEMENTS);
}

// Fetches

static struct shown_tensor shown_fetch(const struct debugger *debugger, size_t index) {
    struct edge name;
    gdbg_tensor *value = debugger_result(debugger, index, &name);
    return shown_live(debugger, name, value);
}

static void write_json(const struct debugger *debugger, struct json *json) {
    static const char *const reasons[] = {
        [STOP_NONE] = "finished",           [STOP_FINISHED] = "finished",     [STOP_FILTER] = "filter",
        [STOP_BREAKPOINT] = "breakpoint",   [STOP_WATCHPOINT] = "watchpoint", [STOP_STEP] = "step",
        [STOP_INTERRUPTED] = "interrupted", [STOP_FAILED] = "failed"};
    if (!json) return;
    struct debugger_state state = debugger_state(debugger);
    const struct hit *hit = state.hit;
    bool watched = state.stop == STOP_WATCHPOINT;
    struct mark mark = watched ? hit->mark : state.at;
    json_uint(json, "run", state.at.run);
    json_text(json, "stopped", reasons[state.stop]);
    if (watched || state.stop == STOP_BREAKPOINT) json_int(json, "breakpoint", hit->number);
    if (mark.node) {
        int64_t iteration = watched ? hit->iteration : run_iteration(state.run);
        json_text(json, "node", mark.node->name);
        json_text(json, "function", mark.node->graph->name);
        if (iteration >= 0) json_int(json, "iteration", iteration);
        if (mark.thread != MAIN_THREAD) json_text(json, "thread", debugger_thread_name(debugger, mark.thread));
    }
    if (state.phase != PHASE_FINISHED) return;
    json_open(json, "fetches", '[');
    for (size_t i = 0; i < debugger_result_count(debugger); i++) {
        struct shown_tensor shown = shown_fetch(debugger, i);
        json_open(json, NULL, '{');
        summary_json(json, &shown, most_printed(debugger));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void add_fetch(const struct debugger *debugger, size_t index, struct page *page) {
    struct shown_tensor shown = shown_fetch(debugger, index);
    struct edge tensor = shown.entry.tensor;
    const char *key = edge_title(tensor) ? NULL : edge_key(tensor);
    struct row *row = page_row(page);
    row_pad(row, 2);
    if (key && strcmp(key, tensor.node->name) != 0) row_add(row, STYLE_NAME, "%s = ", key);
    row_add_summary(row, &shown);
    row_add_place(row, tensor.node, -1);
}

// A paused run

// `description` holds what the result says of a handle or a variant.
static struct shown_tensor shown_in_run(const struct debugger *debugger, const struct run *run, struct edge tensor,
                                        gdbg_tensor *value, struct text *description) {
    struct shown_tensor shown = shown_live(debugger, tensor, value);
    if (shown.entry.value == DUMP_OPAQUE) describe_opaque(run, value, description);
    shown.entry.description = description->data;
    return shown;
}

static gdbg_status *add_argument(const struct debugger *debugger, const struct run *run, int input, struct json *json,
                                 struct page *page) {
    const struct node *node = run_next_node(run);
    AUTO(gdbg_tensor) value = NULL;
    TRY(visible_value(run, run_input(run, input), &value));
    SCOPED(text) description = {0};
    struct shown_tensor shown = shown_in_run(debugger, run, node->inputs[input], value, &description);
    shown.iteration = run_iteration(run);
    json_open(json, NULL, '{');
    summary_json(json, &shown, most_printed(debugger));
    struct row *row = page_row(page);
    row_add(row, STYLE_QUIET, "  %s ", node_input_name(node, input));
    const struct node *variable = NULL;
    gdbg_tensor *held = value ? variable_behind(run, value, &variable) : NULL;
    if (held) {
        row_add_tensor_name(row, &shown);
        row_add(row, STYLE_QUIET, "  handle of ");
        shown = shown_live(debugger, (struct edge){variable, 0}, held);
        shown.is_variable = true;
        json_open(json, "variable", '{');
        summary_json(json, &shown, most_printed(debugger));
        json_close(json, '}');
    }
    row_add_summary(row, &shown);
    json_close(json, '}');
    return NULL;
}

static gdbg_status *add_arguments(const struct debugger *debugger, const struct run *run, bool in_full,
                                  struct page *page) {
    struct json *json = in_full ? page_json(page) : NULL;
    int count = run && run_next_node(run) ? run_next_node(run)->input_count : 0;
    int listed = in_full ? count : MIN(count, MOST_ARGUMENTS);
    json_open(json, "args", '[');
    for (int i = 0; i < listed; i++) {
        if (run_input(run, i)) TRY(add_argument(debugger, run, i, json, page));
    }
    json_close(json, ']');
    if (listed < count) page_say(page, STYLE_QUIET, "  ... and %d more: `info args`", count - listed);
    return NULL;
}

gdbg_status *arguments_view(const struct debugger *debugger, bool in_full, struct page *page) {
    return add_arguments(debugger, debugger_run_in_view(debugger, &(size_t){0}), in_full, page);
}

size_t walk_view(const struct debugger *debugger, const struct walk *walk, struct page *page) {
    struct debugger_state state = debugger_state(debugger);
    size_t outputs = 0;
    for (size_t slot = 0; slot < walk->outputs.count; slot++) {
        if (!walk->outputs.items[slot]) continue;
        SCOPED(text) description = {0};
        struct shown_tensor shown = shown_in_run(debugger, state.run, (struct edge){walk->executed, (int)slot},
                                                 walk->outputs.items[slot], &description);
        row_add_summary(page_row(page), &shown);
        outputs++;
    }
    const struct run_frame *loop = &walk->passed_loop;
    if (loop->node && (state.stop == STOP_STEP || state.stop == STOP_FINISHED)) {
        row_add(page_row(page), STYLE_QUIET, "The loop %s has run %" PRId64 " time%s.",
                attr_string(loop->node, "frame_name").data, loop->iteration, PLURAL(loop->iteration));
    }
    if (walk->until.count && !walk->executed && state.stop == STOP_FINISHED)
        row_add(page_row(page), STYLE_WARNING, "The rest of the run did not execute %s.", walk->until.items[0]->name);
    return outputs;
}

static void add_node(const struct debugger *debugger, struct mark mark, int64_t iteration, struct row *row) {
    row_add_node_name(row, mark.node);
    row_add(row, STYLE_OP, " (%s)", mark.node->op->name);
    row_add_place(row, mark.node, iteration);
    if (mark.thread != MAIN_THREAD) row_add(row, STYLE_PLAIN, " on %s", debugger_thread_name(debugger, mark.thread));
}

static gdbg_status *add_watchpoint(const struct debugger *debugger, struct page *page) {
    struct debugger_state state = debugger_state(debugger);
    const struct hit *hit = state.hit;
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "Watchpoint %d", hit->number);
    bool ahead = mark_equal(hit->mark, state.at); // after going backwards
    row_add(row, STYLE_PLAIN, ": %s %s written by ", hit->variable->name, ahead ? "is about to be" : "was");
    add_node(debugger, hit->mark, hit->iteration, row);
    return change_view(debugger, hit->variable, hit->old_value, hit->new_value, page);
}

static gdbg_status *add_pause(const struct debugger *debugger, const struct stop_style *style, struct page *page) {
    struct debugger_state state = debugger_state(debugger);
    const struct hit *hit = state.hit;
    struct topic topic = {TOPIC_STOP, .end_news = page_row_count(page)};
    struct row *row = page_row(page);
    if (state.stop == STOP_BREAKPOINT) row_add(row, STYLE_HEADING, "Breakpoint %d. ", hit->number);
    if (state.stop == STOP_INTERRUPTED) row_add(row, STYLE_WARNING, "Interrupted. ");
    row_add(row, STYLE_PLAIN, "Run %" PRIu64 ", before ", state.at.run);
    add_node(debugger, state.at, run_iteration(state.run), row);
    TRY(add_arguments(debugger, state.run, false, page));
    if (state.stop == STOP_BREAKPOINT && hit->native) {
        page_say(page, STYLE_WARNING,
                 "gdbg is not running under gdb, so it has stopped here itself. To reach the C code: `gdb --args gdbg "
                 "run ...`");
        topic.end_news = page_row_count(page);
    }
    if (style->introduces_stepper)
        page_say(page, STYLE_QUIET, "Next: `step`, `cont`, `list`, `lt`, `reverse-step`, or `exit` to undo the run.");
    page_set_topic(page, topic);
    return NULL;
}

void failure_view(const struct debugger *debugger, struct page *page) {
    struct debugger_state state = debugger_state(debugger);
    if (!state.at.node) return;
    status_free(arguments_view(debugger, false, page));
    page_say(page, STYLE_QUIET,
             "Run %" PRIu64
             " is paused there. `lt` lists its tensors so far, and `inject` then `cont` tries another input.",
             state.at.run);
}

// A finished run

static void write_typed_name(struct edge tensor, struct text *out) {
    if (tensor.node->graph->name) {
        struct bytes function = function_title(tensor.node->graph);
        text_printf(out, "%.*s/", (int)function.size, function.data);
    }
    text_add_edge_name(out, tensor);
}

static void add_hints(const struct dump_entry *entry, const char *layer, struct page *page) {
    enum { ROOM_FOR_NAMES = 13 }; // in a line of 80 columns
    struct edge tensor = entry->tensor;
    SCOPED(text) printed = {0}, hints = {0};
    if (edge_title(tensor))
        text_add(&printed, edge_title(tensor));
    else
        write_typed_name((struct edge){tensor.node, tensor.node->output_count > 1 ? tensor.slot : -1}, &printed);
    if (!stats_are_finite(&entry->stats)) text_add(&hints, "`why` names the cause, ");
    if (!*layer || (!hints.size && printed.size + strlen(layer) <= ROOM_FOR_NAMES))
        text_printf(&hints, "`pt %s` prints a tensor, ", text_string(&printed));
    if (*layer) {
        text_printf(&hints, "`lt %s` lists a layer", layer);
    } else {
        text_add(&hints, "`ni ");
        write_typed_name((struct edge){tensor.node, -1}, &hints);
        text_add(&hints, "` shows its node, `lt` lists all");
    }
    page_say(page, STYLE_QUIET, "Next: %s, `help` has more.", text_string(&hints));
}

// The first few tensors that passed the filter.
static gdbg_status *add_passed(struct debugger *debugger, const struct stop_style *style, const index_list *passed,
                               struct page *page) {
    size_t shown = MIN(passed->count, MOST_LISTED);
    TRY(tensor_list_view(debugger, passed, shown, style->width, false, page));
    if (passed->count > shown)
        page_say(page, STYLE_PLAIN, "... and %zu more: `lt -f %s`", passed->count - shown, style->order->filter->name);
    return NULL;
}

static void add_total(const struct dump *dump, const struct dump_entry *first_bad, size_t bad, struct page *page) {
    size_t count = dump->entries.count;
    if (!bad) {
        page_say(page, STYLE_PLAIN, "%zu tensor%s in all: `lt`", count, PLURAL(count));
        return;
    }
    page_say(page, STYLE_BAD, "%zu of %zu tensor%s hold%s NaN or Inf: `lt -f has_inf_or_nan`", bad, count,
             PLURAL(count), bad == 1 ? "s" : "");
    struct shown_tensor shown = shown_entry(first_bad);
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, bad == 1 ? "It is " : "The first is ");
    row_add_tensor_title(row, &shown);
    row_add_place(row, first_bad->tensor.node, shown.iteration);
}

static gdbg_status *add_tensors(struct debugger *debugger, const struct stop_style *style, struct page *page) {
    const struct dump *dump = NULL;
    TRY(debugger_dump(debugger, &dump));
    bool has_passed = style->order && debugger_state(debugger).stop == STOP_FILTER;
    struct tensor_query query = {has_passed ? style->order->filter : NULL};
    if (query.filter) query.selection.excluded = style->order->selection.excluded;
    AUTO_FREE index_list listed = {0};
    TRY(tensor_list_select(debugger, &query, &listed));
    const struct dump_entry *example = NULL; // the first that is bad, or else the last
    size_t bad = 0;
    for (size_t i = 0; i < listed.count; i++) {
        const struct dump_entry *entry = &dump->entries.items[listed.items[i]];
        if (!bad) example = entry;
        bad += !stats_are_finite(&entry->stats);
    }
    struct topic topic = {TOPIC_STOP, .end_news = page_row_count(page)};
    page_row(page);
    SCOPED(text) layer = {0};
    TRY(query.filter ? add_passed(debugger, style, &listed, page)
                     : layer_summary_view(dump, style->width, &layer, page));
    if (!query.filter) add_total(dump, example, bad, page);
    if (style->hints && example) add_hints(example, text_string(&layer), page);
    return tensor_list_set_topic(debugger, &query, &listed, topic, page);
}

static gdbg_status *add_end(struct debugger *debugger, const struct stop_style *style, struct page *page) {
    struct debugger_state state = debugger_state(debugger);
    uint64_t run = state.at.run;
    const struct filter *filter = style->order ? style->order->filter : NULL;
    if (filter && state.stop == STOP_FILTER)
        page_say(page, STYLE_BAD, "Run %" PRIu64 " has tensors that pass %s.", run, filter->name);
    else if (filter)
        page_say(page, STYLE_GOOD, "Run %" PRIu64 " finished, and no tensor has passed %s.", run, filter->name);
    else
        page_say(page, STYLE_HEADING, "Run %" PRIu64 " finished.", run);
    for (size_t i = 0; i < MIN(debugger_result_count(debugger), MOST_LISTED); i++) add_fetch(debugger, i, page);
    if (debugger_result_count(debugger) > MOST_LISTED)
        page_say(page, STYLE_PLAIN, "  ... and %zu more fetches", debugger_result_count(debugger) - MOST_LISTED);
    bool dumped = state.recorder && recorder_dump(state.recorder, state.thread);
    if (style->order && dumped && !page_json(page)) return add_tensors(debugger, style, page);
    size_t end_news = page_row_count(page);
    if (style->hints && state.stepping)
        page_say(page, STYLE_QUIET,
                 "The stepper is still open: `exit` returns to the start of run %" PRIu64
                 ", and `exit --keep` stays here.",
                 state.first_stepped_run);
    if (dumped) page_set_topic(page, (struct topic){TOPIC_STOP, .end_news = end_news});
    return NULL;
}

gdbg_status *stop_view(struct debugger *debugger, const struct stop_style *style, struct page *page) {
    struct debugger_state state = debugger_state(debugger);
    write_json(debugger, page_json(page));
    if (state.stop == STOP_WATCHPOINT) TRY(add_watchpoint(debugger, page));
    return state.at.node ? add_pause(debugger, style, page) : add_end(debugger, style, page);
}

gdbg_status *results_view(struct debugger *debugger, size_t width, struct page *page) {
    if (debugger_result_count(debugger) == 0 || page_json(page))
        return stop_view(debugger, &(struct stop_style){width}, page);
    for (size_t i = 0; i < debugger_result_count(debugger); i++) {
        struct shown_tensor shown = shown_fetch(debugger, i);
        TRY(value_view(&shown, &(struct value_style){width, most_printed(debugger)}, page));
    }
    return NULL;
}

gdbg_status *greeting_view(struct debugger *debugger, size_t width, struct page *page) {
    struct debugger_state state = debugger_state(debugger);
    if (!state.session) {
        size_t runs = state.stored_runs->list.count;
        uint64_t run = debugger_run_number(debugger);
        bool is_latest = run == state.stored_runs->list.items[runs - 1].run;
        page_say(page, STYLE_HEADING, "%s: run %" PRIu64 "%s", state.path, run,
                 runs > 1 && is_latest ? ", the latest; `ri` lists the others and `goto RUN` opens one" : "");
        return add_tensors(debugger, &(struct stop_style){width, true}, page);
    }
    model_greeting_view(debugger, page);
    return NULL;
}
