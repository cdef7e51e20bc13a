#include "src/views/profile_view.h"

#include "base/file.h"
#include "base/number.h"
#include "base/path.h"
#include "runtime/graph/source.h"
#include "src/views/summary.h"

#include <inttypes.h>
#include <math.h>

static const struct unit_scale {
    const char *name;
    double per_second;
    int decimals;
} units[] = {[UNIT_MICROSECONDS] = {"us", 1e6, 1}, [UNIT_MILLISECONDS] = {"ms", 1e3, 3}, [UNIT_SECONDS] = {"s", 1, 6}};

// The table

enum { NUMBER_WIDTH = 11, NAME_COLUMN = 3 * NUMBER_WIDTH + 17, WIDEST_NAME = 40 };

struct profile_table {
    struct profile_rows rows;
    enum profile_grouping grouping;
    const struct unit_scale *unit;
    size_t op_column;
};

static bool shows_nodes(const struct profile_table *table) {
    return table->grouping == GROUP_NONE || table->grouping == GROUP_NODE;
}

static void add_time(const struct profile_table *table, double seconds, enum style style, struct row *row) {
    row_add(row, style, "%*.*f", NUMBER_WIDTH, table->unit->decimals, seconds * table->unit->per_second);
}

static void add_costs(const struct profile_table *table, const struct timing *timing, struct row *row) {
    double all = table->rows.total.timing.op_time;
    add_time(table, timing->op_time, STYLE_PLAIN, row);
    add_time(table, timing->exec_time, STYLE_QUIET, row);
    row_add(row, STYLE_PLAIN, "%6.1f%%", all > 0 ? 100 * timing->op_time / all : 0);
    row_add(row, STYLE_QUIET, "%8s", NUMBER_BYTES(timing->output_bytes));
    row_pad(row, NAME_COLUMN);
}

static void add_node(const struct profile_table *table, const struct timing *timing, struct row *row) {
    row_add_node_name(row, timing->node);
    row_pad(row, table->op_column);
    row_add(row, STYLE_OP, "%s", timing->node->op->name);
    row_add_place(row, timing->node, table->grouping == GROUP_NONE ? timing->iteration : -1);
    const struct source_frame *frame = node_user_frame(timing->node);
    if (frame) row_add(row, STYLE_QUIET, "  %s:%d", path_name(frame->file->path), frame->line);
}

static void draw_row(const void *data, size_t index, struct row *row) {
    const struct profile_table *table = data;
    const struct profile_row *entry = &table->rows.items[index];
    if (entry->group)
        row_add(row, STYLE_QUIET, "%*zu", NUMBER_WIDTH, entry->executions);
    else
        add_time(table, entry->timing.start, STYLE_QUIET, row);
    add_costs(table, &entry->timing, row);
    if (shows_nodes(table))
        add_node(table, &entry->timing, row);
    else
        row_add(row, table->grouping == GROUP_OP ? STYLE_OP : STYLE_NAME, "%s", entry->group);
}

static void add_time_title(const struct profile_table *table, const char *title, struct row *row) {
    int room = NUMBER_WIDTH - (int)(strlen(table->unit->name) + strlen(" ()"));
    row_add(row, STYLE_HEADING, "%*s (%s)", room, title, table->unit->name);
}

static void add_heading(const struct profile_table *table, struct row *row) {
    static const char *const titles[] = {[GROUP_NONE] = "node",
                                         [GROUP_NODE] = "node",
                                         [GROUP_OP] = "op",
                                         [GROUP_SCOPE] = "scope",
                                         [GROUP_LINE] = "line"};
    if (table->grouping == GROUP_NONE)
        add_time_title(table, "start", row);
    else
        row_add(row, STYLE_HEADING, "%*s", NUMBER_WIDTH, "executions");
    add_time_title(table, "op", row);
    add_time_title(table, "exec", row);
    row_add(row, STYLE_HEADING, "%7s%8s  %s", "share", "bytes", titles[table->grouping]);
    if (!shows_nodes(table)) return;
    row_pad(row, table->op_column);
    row_add(row, STYLE_HEADING, "op");
}

static gdbg_status *make_table(const struct debugger *debugger, const struct profile_query *query, enum time_unit unit,
                               struct page *page, struct profile_table **out) {
    struct profile_table *table = NULL;
    TRY(ARENA_NEW(page_arena(page), table, 1));
    struct debugger_state state = debugger_state(debugger);
    TRY(profile_select(state.profile, state.session, query, page_arena(page), &table->rows));
    table->grouping = (enum profile_grouping)query->grouping;
    table->unit = &units[unit];
    *out = table;
    return NULL;
}

// The first `count` rows, and the total of all.
static void add_table(struct profile_table *table, size_t count, struct page *page) {
    size_t name_width = strlen("node");
    for (size_t i = 0; i < count; i++) name_width = MAX(name_width, strlen(table->rows.items[i].timing.node->name));
    table->op_column = NAME_COLUMN + MIN(name_width, WIDEST_NAME) + 2;
    add_heading(table, page_row(page));
    page_add_rows(page, count, draw_row, table);
    const struct profile_row *total = &table->rows.total;
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "%*s", NUMBER_WIDTH, "total");
    add_costs(table, &total->timing, row);
    row_add(row, STYLE_PLAIN, "of %zu execution%s", total->executions, PLURAL(total->executions));
}

// JSON

// To the nanosecond, which is all that the clock knows.
static void write_microseconds(struct json *json, const char *key, double seconds) {
    json_double(json, key, round(seconds * 1e9) / 1e3);
}

static void write_costs(const struct timing *timing, struct json *json) {
    write_microseconds(json, "op_time_us", timing->op_time);
    write_microseconds(json, "exec_time_us", timing->exec_time);
    json_uint(json, "output_bytes", timing->output_bytes);
}

static void write_execution(const struct debugger *debugger, const struct timing *timing, struct json *json) {
    json_text(json, "node", timing->node->name);
    json_text(json, "op", timing->node->op->name);
    json_text(json, "function", timing->node->graph->name);
    if (timing->iteration >= 0) json_int(json, "iteration", timing->iteration);
    if (timing->thread != MAIN_THREAD) json_text(json, "thread", debugger_thread_name(debugger, timing->thread));
    const struct source_frame *frame = node_user_frame(timing->node);
    if (frame) {
        json_text(json, "file", frame->file->path);
        json_int(json, "line", frame->line);
    }
    write_microseconds(json, "start_us", timing->start);
    write_costs(timing, json);
}

static void write_total(const struct profile_row *row, struct json *json) {
    json_text(json, "name", row->group);
    json_uint(json, "executions", row->executions);
    write_costs(&row->timing, json);
}

static void write_table(const struct debugger *debugger, const struct profile_table *table, struct json *json) {
    const struct profile *profile = debugger_state(debugger).profile;
    json_uint(json, "run", profile->run);
    json_bool(json, "complete", profile->complete);
    json_open(json, table->grouping == GROUP_NONE ? "executions" : "groups", '[');
    for (size_t i = 0; json && i < table->rows.count; i++) {
        json_open(json, NULL, '{');
        if (table->grouping == GROUP_NONE)
            write_execution(debugger, &table->rows.items[i].timing, json);
        else
            write_total(&table->rows.items[i], json);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "total", '{');
    write_total(&table->rows.total, json);
    json_close(json, '}');
}

gdbg_status *profile_view(const struct debugger *debugger, const struct profile_query *query, enum time_unit unit,
                          struct page *page) {
    struct profile_table *table = NULL;
    TRY(make_table(debugger, query, unit, page, &table));
    write_table(debugger, table, page_json(page));
    const struct profile *profile = debugger_state(debugger).profile;
    if (table->rows.count == 0) {
        page_say(page, STYLE_PLAIN, "Nothing in the profile of run %" PRIu64 " matches.", profile->run);
        return NULL;
    }
    page_say(page, STYLE_HEADING, "Profile of run %" PRIu64 "%s", profile->run,
             profile->complete ? "" : ", up to where it first stopped");
    add_table(table, table->rows.count, page);
    return NULL;
}

gdbg_status *profile_brief_view(const struct debugger *debugger, struct page *page) {
    enum { MOST_LISTED = 10 };
    struct profile_query query = {.op_time = {0, INFINITY}, .exec_time = {0, INFINITY}, .grouping = GROUP_NODE};
    struct profile_table *table = NULL;
    TRY(make_table(debugger, &query, UNIT_MICROSECONDS, page, &table));
    page_row(page);
    add_table(table, MIN(table->rows.count, MOST_LISTED), page);
    page_say(page, STYLE_QUIET,
             "Those nodes took longest. `lp` lists every execution; `lp -g op_type` and `lp -g scope` add them up.");
    return NULL;
}

// The trace

static void open_event(const char *name, const char *phase, size_t thread, struct json *json) {
    json_open(json, NULL, '{');
    json_text(json, "name", name);
    json_text(json, "ph", phase);
    json_int(json, "pid", 1);
    json_uint(json, "tid", thread == MAIN_THREAD ? 1 : thread + 2);
}

static void write_thread_name(const struct debugger *debugger, size_t thread, struct json *json) {
    open_event("thread_name", "M", thread, json);
    json_open(json, "args", '{');
    json_text(json, "name", debugger_thread_name(debugger, thread));
    json_close(json, '}');
    json_close(json, '}');
}

static void write_slice(const struct debugger *debugger, const struct timing *timing, struct json *json) {
    open_event(timing->node->name, "X", timing->thread, json);
    json_text(json, "cat", timing->node->op->name);
    write_microseconds(json, "ts", timing->start);
    write_microseconds(json, "dur", timing->span);
    json_open(json, "args", '{');
    write_execution(debugger, timing, json);
    json_close(json, '}');
    json_close(json, '}');
}

gdbg_status *profile_write_trace(const struct debugger *debugger, const struct profile_query *query, const char *path,
                                 struct page *page) {
    struct profile_query in_time = *query;
    in_time.grouping = GROUP_NONE;
    in_time.sort_key = BY_START;
    in_time.reverse = false;
    SCOPED(arena) arena = {0};
    struct profile_rows rows = {0};
    struct debugger_state state = debugger_state(debugger);
    TRY(profile_select(state.profile, state.session, &in_time, &arena, &rows));

    struct json json = {0};
    json_open(&json, NULL, '{');
    json_open(&json, "traceEvents", '[');
    write_thread_name(debugger, MAIN_THREAD, &json);
    for (size_t i = 0; i < session_thread_count(state.session); i++) write_thread_name(debugger, i, &json);
    for (size_t i = 0; i < rows.count; i++) write_slice(debugger, &rows.items[i].timing, &json);
    json_close(&json, ']');
    json_close(&json, '}');
    SCOPED(text) trace = json.text;
    TRY(text_status(&trace));
    TRY(file_write(path, text_bytes(&trace)));

    json_text(page_json(page), "trace", path);
    json_uint(page_json(page), "events", rows.count);
    page_say(page, STYLE_PLAIN, "Wrote %zu execution%s to %s, for Perfetto or chrome://tracing.", rows.count,
             PLURAL(rows.count), path);
    return NULL;
}
