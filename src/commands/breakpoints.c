// Commands that set and manage breakpoints and watchpoints.
#include "src/commands/tables.h"

#include "base/number.h"
#include "base/suggest.h"
#include "src/job/find.h"
#include "src/watch/native.h"

#include <inttypes.h>

struct break_args {
    const char *place, *op, *condition;
    bool native;
};

static gdbg_status *find_by_regex(const struct model *model, const char *place, node_list *out) {
    AUTO(regex) regex = NULL;
    TRY(regex_compile((struct bytes){place + 1, strlen(place) - 2}, REGEX_ANYWHERE, &regex));
    for (size_t id = 0; id < model->nodes.count; id++) {
        const char *match = NULL;
        TRY(node_find_matching_name(model->nodes.items[id], regex, &match));
        if (match) TRY(VEC_PUSH(out, model->nodes.items[id]));
    }
    return out->count ? NULL : status_new(GDBG_NOT_FOUND, "no node's name matches %s", place);
}

// An op that this graph happens not to use is no mistake, as long as it is an op.
static gdbg_status *find_by_op(const struct model *model, const char *typed, node_list *out) {
    for (size_t id = 0; id < model->nodes.count; id++) {
        if (strcmp(model->nodes.items[id]->op->name, typed) == 0) TRY(VEC_PUSH(out, model->nodes.items[id]));
    }
    if (out->count) return NULL;
    struct suggestions near = {.wanted = bytes_of(typed)};
    for (enum dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
        if ((dialect == DIALECT_TENSORFLOW) != (model->dialect == DIALECT_TENSORFLOW)) continue;
        for (size_t i = 0; op_name_at(dialect, i); i++) {
            if (strcmp(op_name_at(dialect, i), typed) == 0) return NULL;
            suggestions_offer(&near, op_name_at(dialect, i));
        }
    }
    return suggestions_attach(&near, status_new(GDBG_NOT_FOUND, "there is no op '%s'", typed));
}

static gdbg_status *find_places(const struct debugger *debugger, const struct break_args *args, node_list *out) {
    if (!args->place == !args->op) return INVALID("break takes a NODE, a /REGEX/ or --op TYPE, and just one of them");
    if (args->op) return find_by_op(debugger_model(debugger), args->op, out);
    size_t length = strlen(args->place);
    bool is_between_slashes = length >= 2 && args->place[0] == '/' && args->place[length - 1] == '/';
    if (is_between_slashes && !model_has_name(debugger_model(debugger), args->place))
        return find_by_regex(debugger_model(debugger), args->place, out);
    return find_nodes(debugger_model(debugger), args->place, out, NULL);
}

static gdbg_status *add_breakpoint(struct shell *shell, const struct break_args *args, bool temporary,
                                   struct page *page) {
    struct debugger *debugger = shell->debugger;
    AUTO_FREE node_list nodes = {0};
    TRY(find_places(debugger, args, &nodes));
    bool reachable = debugger_may_reach(debugger, &nodes);
    const char *place = args->op ? arena_printf(page_arena(page), "--op %s", args->op) : args->place;
    TRY(ALLOCATED(place));
    struct breakpoint breakpoint = {
        .place = place, .nodes = nodes, .temporary = temporary, .native = args->native, .condition = args->condition};
    TRY(breakpoints_add(&debugger->breakpoints, debugger_model(debugger), &breakpoint));
    nodes.items = NULL;
    json_int(page_json(page), "breakpoint", breakpoint.number);
    json_uint(page_json(page), "nodes", nodes.count);
    row_add(page_row(page), STYLE_PLAIN, "Breakpoint %d at %s: %zu node%s.", breakpoint.number, place, nodes.count,
            PLURAL(nodes.count));
    if (nodes.count && !reachable)
        page_say(page, STYLE_WARNING, "The fetches and targets do not need %s, so runs will not come there%s.",
                 nodes.count == 1 ? "it" : "them", debugger_thread_advice(debugger));
    if (args->native && !native_debugger_attached()) {
        page_say(page, STYLE_WARNING,
                 "gdbg is not running under gdb, so this will stop like any other breakpoint. To reach the C code: "
                 "`gdb --args gdbg run ...`");
    }
    return NULL;
}

static gdbg_status *set_break(struct shell *shell, const void *args, struct page *page) {
    return add_breakpoint(shell, args, false, page);
}

static gdbg_status *set_temporary_break(struct shell *shell, const void *args, struct page *page) {
    return add_breakpoint(shell, args, true, page);
}

static gdbg_status *set_watch(struct shell *shell, const void *parsed, struct page *page) {
    const struct break_args *args = parsed;
    struct debugger *debugger = shell->debugger;
    struct breakpoint watchpoint = {.place = args->place,
                                    .variable = find_variable(debugger_model(debugger), args->place),
                                    .condition = args->condition};
    if (!watchpoint.variable) {
        AUTO_FREE node_list nodes = {0};
        TRY(find_nodes(debugger_model(debugger), args->place, &nodes, NULL));
        if (debugger_model(debugger)->dialect == DIALECT_ONNX)
            return INVALID("an ONNX model has no variables to watch; `break` stops at any node, and takes a condition");
        return INVALID("'%s' is a %s, not a variable; `info variables` lists those, and `break` stops at any node",
                       args->place, nodes.items[0]->op->name);
    }
    TRY(breakpoints_add(&debugger->breakpoints, debugger_model(debugger), &watchpoint));
    json_int(page_json(page), "breakpoint", watchpoint.number);
    row_add(page_row(page), STYLE_PLAIN, "Watchpoint %d on %s.", watchpoint.number, watchpoint.variable->name);
    return NULL;
}

struct numbered_args {
    const char *numbers, *condition;
    int64_t number, count;
};

static gdbg_status *find_numbered(struct breakpoints *breakpoints, int64_t number, struct breakpoint **out) {
    *out = breakpoints_find(breakpoints, number);
    return *out ? NULL
                : status_new(GDBG_NOT_FOUND, "there is no breakpoint %" PRId64 "; see `info breakpoints`", number);
}

enum breakpoint_change { DELETE, ENABLE, DISABLE };

static gdbg_status *change_each(struct shell *shell, const struct numbered_args *args, enum breakpoint_change change,
                                struct page *page) {
    struct breakpoints *breakpoints = &shell->debugger->breakpoints;
    AUTO_VEC(int64_t) numbers = {0};
    for (size_t i = 0; !args->numbers && i < breakpoints->items.count; i++)
        TRY(VEC_PUSH(&numbers, breakpoints->items.items[i].number));
    char *words = args->numbers ? arena_string(page_arena(page), bytes_of(args->numbers)) : NULL, *rest = NULL;
    for (const char *word = words ? strtok_r(words, " ,", &rest) : NULL; word; word = strtok_r(NULL, " ,", &rest)) {
        int64_t number = 0;
        TRY(number_parse_int(word, 1, INT32_MAX, &number));
        TRY(find_numbered(breakpoints, number, &(struct breakpoint *){NULL}));
        TRY(VEC_PUSH(&numbers, number));
    }
    for (size_t i = 0; i < numbers.count; i++) {
        struct breakpoint *breakpoint = breakpoints_find(breakpoints, numbers.items[i]);
        if (breakpoint && change == DELETE)
            breakpoints_remove(breakpoints, breakpoint);
        else if (breakpoint)
            breakpoints_enable(breakpoints, breakpoint, change == ENABLE);
    }
    static const char *const done[] = {"Deleted", "Enabled", "Disabled"};
    page_say(page, STYLE_PLAIN, "%s %zu breakpoint%s.", done[change], numbers.count, PLURAL(numbers.count));
    return NULL;
}

static gdbg_status *delete_some(struct shell *shell, const void *args, struct page *page) {
    return change_each(shell, args, DELETE, page);
}
static gdbg_status *enable_some(struct shell *shell, const void *args, struct page *page) {
    return change_each(shell, args, ENABLE, page);
}
static gdbg_status *disable_some(struct shell *shell, const void *args, struct page *page) {
    return change_each(shell, args, DISABLE, page);
}

static gdbg_status *set_condition(struct shell *shell, const void *parsed, struct page *page) {
    const struct numbered_args *args = parsed;
    struct debugger *debugger = shell->debugger;
    struct breakpoint *breakpoint = NULL;
    TRY(find_numbered(&debugger->breakpoints, args->number, &breakpoint));
    TRY(breakpoints_set_condition(&debugger->breakpoints, debugger_model(debugger), breakpoint, args->condition));
    page_say(page, STYLE_PLAIN, "Breakpoint %d now has %s condition.", breakpoint->number,
             args->condition ? "that" : "no");
    return NULL;
}

static gdbg_status *ignore(struct shell *shell, const void *parsed, struct page *page) {
    const struct numbered_args *args = parsed;
    struct breakpoint *breakpoint = NULL;
    TRY(find_numbered(&shell->debugger->breakpoints, args->number, &breakpoint));
    breakpoint->ignores = args->count;
    page_say(page, STYLE_PLAIN, "Breakpoint %d will let the next %" PRId64 " hit%s pass.", breakpoint->number,
             args->count, PLURAL(args->count));
    return NULL;
}

static void write_json(const struct breakpoint *breakpoint, struct json *json) {
    json_open(json, NULL, '{');
    json_int(json, "number", breakpoint->number);
    json_text(json, "type", breakpoint->variable ? "watchpoint" : "breakpoint");
    json_text(json, "place", breakpoint->place);
    json_text(json, "condition", breakpoint->condition);
    json_bool(json, "enabled", breakpoint->enabled);
    json_bool(json, "temporary", breakpoint->temporary);
    json_int(json, "hits", breakpoint->hits);
    json_close(json, '}');
}

static gdbg_status *info_breakpoints(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    const struct breakpoints *breakpoints = &shell->debugger->breakpoints;
    if (breakpoints->items.count)
        row_add(page_row(page), STYLE_HEADING, "%-4s %-7s %-9s %6s  %s", "num", "type", "state", "hits", "where");
    else
        page_say(page, STYLE_PLAIN, "There are no breakpoints. `break NODE` and `watch VARIABLE` set them.");
    json_open(page_json(page), "breakpoints", '[');
    for (size_t i = 0; i < breakpoints->items.count; i++) {
        const struct breakpoint *one = &breakpoints->items.items[i];
        write_json(one, page_json(page));
        struct row *row = page_row(page);
        row_add(row, one->enabled ? STYLE_PLAIN : STYLE_QUIET, "%-4d %-7s %-9s %6" PRId64 "  ", one->number,
                one->variable    ? "watch"
                : one->temporary ? "tbreak"
                                 : "break",
                one->enabled ? "enabled" : "disabled", one->hits);
        row_add(row, STYLE_NAME, "%s", one->place);
        if (one->native) row_add(row, STYLE_PLAIN, " --native");
        if (one->condition) row_add(row, STYLE_PLAIN, " if %s", one->condition);
        if (one->ignores) row_add(row, STYLE_QUIET, " (ignoring the next %" PRId64 ")", one->ignores);
    }
    json_close(page_json(page), ']');
    return NULL;
}

#define CONDITION_ARG                                                                                           \
    {                                                                                                           \
        "if", ARG_EXPRESSION, offsetof(struct break_args, condition),                                           \
            "Stop only if this holds. It sees run, iteration, and tensors in backquotes.", .value_name = "EXPR" \
    }
#define BREAK_ARGS                                                                                               \
    ARGS(break_args,                                                                                             \
         {"NODE", ARG_NODE, offsetof(struct break_args, place),                                                  \
          "A node's name, or else /REGEX/, which matches anywhere in a name.", .optional = true},                \
         {"--op", ARG_OP, offsetof(struct break_args, op), "Every node of this op type.", .value_name = "TYPE"}, \
         {"--native", ARG_FLAG, offsetof(struct break_args, native),                                             \
          "Under gdb, trap into it just before the node's C code."},                                             \
         CONDITION_ARG)
#define NUMBERS_ARGS    \
    ARGS(numbered_args, \
         {"NUMBERS", ARG_VALUE, offsetof(struct numbered_args, numbers), "Default: all.", .optional = true})
#define NUMBER_ARG \
    { "NUMBER", ARG_NUMBER, offsetof(struct numbered_args, number), "The breakpoint's.", .least = 1 }

const struct command breakpoint_commands[] = {
    {"break", "b", "Stop before a node runs.", set_break, BREAK_ARGS, "break loss/Log if min(`output/Softmax`) == 0",
     "In a condition, a tensor has the value that it last had, and a variable its present one.", .live = true},
    {"tbreak", NULL, "Stop before a node runs, once.", set_temporary_break, BREAK_ARGS, "tbreak --op MatMul",
     .live = true},
    {"watch", NULL, "Stop after a node has changed a variable.", set_watch,
     ARGS(break_args, {"VARIABLE", ARG_VARIABLE, offsetof(struct break_args, place), "See `info variables`."},
          CONDITION_ARG),
     "watch hidden/weights if max(abs(`hidden/weights`)) > 10", .live = true},
    {"condition", NULL, "Change or remove a breakpoint's condition.", set_condition,
     ARGS(numbered_args, NUMBER_ARG,
          {"EXPR", ARG_EXPRESSION, offsetof(struct numbered_args, condition), "Default: none.", .optional = true}),
     "condition 1 run > 5", .live = true},
    {"ignore", NULL, "Let a number of a breakpoint's hits pass.", ignore,
     ARGS(numbered_args, NUMBER_ARG, {"COUNT", ARG_NUMBER, offsetof(struct numbered_args, count), "How many."}),
     "ignore 1 10", .live = true},
    {"disable", NULL, "Switch breakpoints off.", disable_some, NUMBERS_ARGS, "disable 1", .live = true},
    {"enable", NULL, "Switch them on again.", enable_some, NUMBERS_ARGS, "enable 1", .live = true},
    {"delete", "d", "Remove breakpoints.", delete_some, NUMBERS_ARGS, "delete 1", .live = true},
    {"info breakpoints", NULL, "List breakpoints and watchpoints, with their hit counts.", info_breakpoints, NO_ARGS,
     "info breakpoints", .live = true},
    {0},
};
