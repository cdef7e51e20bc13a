#include "src/watch/profile_query.h"

#include "runtime/graph/names.h"
#include "runtime/graph/source.h"
#include "src/job/find.h"

#include <math.h>

// Intervals

static bool take(const char **cursor, const char *word) {
    *cursor += strspn(*cursor, " ");
    bool found = strncmp(*cursor, word, strlen(word)) == 0;
    if (found) *cursor += strlen(word);
    return found;
}

static bool take_time(const char **cursor, double *seconds) {
    char *end = NULL;
    double number = strtod(*cursor, &end);
    if (end == *cursor || !(number >= 0)) return false;
    *cursor = end;
    double per_second = 1e6;
    if (!take(cursor, "us")) per_second = take(cursor, "ms") ? 1e3 : take(cursor, "s") ? 1 : 1e6;
    *seconds = number / per_second;
    return true;
}

static bool take_interval(const char **cursor, struct time_interval *out) {
    bool low_open = false, high_open = false, good = false;
    if (take(cursor, "<")) {
        high_open = !take(cursor, "=");
        good = take_time(cursor, &out->high);
    } else if (take(cursor, ">")) {
        low_open = !take(cursor, "=");
        good = take_time(cursor, &out->low);
    } else {
        low_open = take(cursor, "(");
        good = (low_open || take(cursor, "[")) && take_time(cursor, &out->low) && take(cursor, ",") &&
               take_time(cursor, &out->high) && out->low <= out->high;
        high_open = take(cursor, ")");
        good = good && (high_open || take(cursor, "]"));
    }
    if (low_open) out->low = nextafter(out->low, INFINITY);
    if (high_open) out->high = nextafter(out->high, -INFINITY);
    return good;
}

gdbg_status *interval_parse(const char *text, struct time_interval *out) {
    *out = (struct time_interval){0, INFINITY};
    const char *cursor = text;
    if (!text || (take_interval(&cursor, out) && !*cursor)) return NULL;
    return INVALID("'%s' is not an interval of time such as >100us, <=2ms or [1ms,1s]", text);
}

static bool interval_holds(struct time_interval interval, double time) {
    return time >= interval.low && time <= interval.high;
}

// Choosing

static gdbg_status *narrow_by_source(const struct profile_query *query, const struct node *node, uint8_t *chosen) {
    if (!*chosen || !(query->file || query->first_line || query->line_limit)) return NULL;
    const struct source_frame *frame = node_user_frame(node);
    bool passes = frame && frame->line >= query->first_line && (!query->line_limit || frame->line < query->line_limit);
    if (passes && query->file) TRY(regex_test(query->file, bytes_of(frame->file->path), &passes));
    *chosen = passes;
    return NULL;
}

static gdbg_status *choose_nodes(const struct profile_query *query, const struct session *session, uint8_t *chosen) {
    const struct model *model = session_model(session);
    TRY(selection_mark_nodes(&query->selection, model, true, chosen));
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        bool on_device = true;
        if (query->device) TRY(regex_test(query->device, bytes_of(session_device_of(session, node)), &on_device));
        chosen[id] &= on_device;
        TRY(narrow_by_source(query, node, &chosen[id]));
    }
    return NULL;
}

// Adding up

// A node that has no scope, or is named as one, counts under its own name: `loss` belongs with `loss/Log`.
static size_t scope_length(const char *name, int64_t depth) {
    size_t length = strcspn(name, "/");
    while (--depth > 0 && name[length]) length += 1 + strcspn(name + length + 1, "/");
    return length;
}

static void write_scope(const struct node *node, bool by_module, int64_t depth, struct text *out) {
    if (!by_module) {
        size_t lead = *node->name == '/';
        text_append(out, node->name, lead + scope_length(node->name + lead, depth));
        return;
    }
    if (!node->scope) {
        text_add(out, "(no module)");
        return;
    }
    size_t length = module_part_length(node->scope);
    while (--depth > 0 && node->scope[length]) length += 1 + module_part_length(node->scope + length + 1);
    text_append(out, node->scope, length);
}

static void write_group(const struct profile_query *query, const struct node *node, bool by_module, struct text *out) {
    const struct source_frame *frame = node_user_frame(node);
    switch (query->grouping) {
    case GROUP_NODE: node_write_name(node, out); break;
    case GROUP_OP: text_add(out, node->op->name); break;
    case GROUP_SCOPE: write_scope(node, by_module, query->scope_depth, out); break;
    default:
        if (frame)
            text_printf(out, "%s:%d", frame->file->path, frame->line);
        else
            text_add(out, "(no source)");
    }
}

static void add_timing(struct profile_row *row, const struct timing *timing) {
    if (row->executions++ == 0) {
        row->timing = *timing;
        return;
    }
    row->timing.op_time += timing->op_time;
    row->timing.exec_time += timing->exec_time;
    row->timing.output_bytes += timing->output_bytes;
}

struct grouper {
    const struct profile_query *query;
    struct arena *arena;
    struct profile_rows *rows;
    struct profile_row **by_node; // so that a node in a loop is named once
    struct strmap by_name;
    bool by_module;
};

static void grouper_free(struct grouper *grouper) {
    free(grouper->by_node);
    strmap_free(&grouper->by_name);
}

static gdbg_status *find_group(struct grouper *grouper, const struct node *node, struct profile_row **out) {
    SCOPED(text) name = {0};
    write_group(grouper->query, node, grouper->by_module, &name);
    TRY(text_status(&name));
    *out = strmap_get(&grouper->by_name, text_bytes(&name));
    if (*out) return NULL;
    *out = &grouper->rows->items[grouper->rows->count++];
    TRY(ALLOCATED((*out)->group = arena_string(grouper->arena, text_bytes(&name))));
    return strmap_put(&grouper->by_name, bytes_of((*out)->group), *out);
}

static gdbg_status *add_to_rows(struct grouper *grouper, const struct timing *timing) {
    struct profile_row **row = &grouper->by_node[timing->node->id];
    if (grouper->query->grouping == GROUP_NONE)
        *row = &grouper->rows->items[grouper->rows->count++];
    else if (!*row)
        TRY(find_group(grouper, timing->node, row));
    add_timing(*row, timing);
    add_timing(&grouper->rows->total, timing);
    return NULL;
}

// Sorting

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_lines(const struct node *a, const struct node *b) {
    const struct source_frame *x = node_user_frame(a), *y = node_user_frame(b);
    if (!x || !y) return !x - !y;
    int order = strcmp(x->file->path, y->file->path);
    return order ? order : COMPARE(x->line, y->line);
}

static int compare_by_key(const struct profile_row *a, const struct profile_row *b, int key) {
    const struct timing *x = &a->timing, *y = &b->timing;
    switch (key) {
    case BY_NODE: return a->group ? strcmp(a->group, b->group) : strcmp(x->node->name, y->node->name);
    case BY_OP: return strcmp(x->node->op->name, y->node->op->name);
    case BY_OP_TIME: return COMPARE(x->op_time, y->op_time);
    case BY_EXEC_TIME: return COMPARE(x->exec_time, y->exec_time);
    case BY_LINE: return compare_lines(x->node, y->node);
    case BY_BYTES: return COMPARE(x->output_bytes, y->output_bytes);
    default: return a->group ? COMPARE(y->op_time, x->op_time) : COMPARE(x->start, y->start);
    }
}

static int compare_rows(const void *a, const void *b, void *context) {
    const struct profile_query *query = context;
    const struct profile_row *x = a, *y = b;
    int order = compare_by_key(x, y, query->sort_key);
    if (!order) return COMPARE(x->timing.start, y->timing.start);
    return query->reverse ? -order : order;
}

gdbg_status *profile_select(const struct profile *profile, const struct session *session,
                            const struct profile_query *query, struct arena *arena, struct profile_rows *out) {
    const struct model *model = session_model(session);
    AUTO_FREE uint8_t *chosen = NULL;
    TRY(NEW(chosen, model->nodes.count));
    TRY(choose_nodes(query, session, chosen));
    struct profile_rows rows = {0};
    TRY(ARENA_NEW(arena, rows.items, query->grouping == GROUP_NONE ? profile->timings.count : model->nodes.count));
    SCOPED(grouper) grouper = {query, arena, &rows};
    grouper.by_module = model_has_modules(session_model(session));
    TRY(NEW(grouper.by_node, model->nodes.count));
    for (size_t i = 0; i < profile->timings.count; i++) {
        const struct timing *timing = &profile->timings.items[i];
        if (chosen[timing->node->id] && interval_holds(query->op_time, timing->op_time) &&
            interval_holds(query->exec_time, timing->exec_time))
            TRY(add_to_rows(&grouper, timing));
    }
    if (query->grouping != GROUP_NONE || query->sort_key != BY_START || query->reverse)
        qsort_r(rows.items, rows.count, sizeof *rows.items, compare_rows, (void *)query);
    *out = rows;
    return NULL;
}
