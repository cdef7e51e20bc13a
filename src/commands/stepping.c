// Commands that move a paused run, forwards or backwards, or change it.
#include "src/commands/tables.h"

#include "base/number.h"
#include "runtime/state/variable.h"
#include "src/debugger/inject.h"
#include "src/debugger/lookup.h"
#include "src/debugger/reversing.h"
#include "src/debugger/stepping.h"
#include "src/job/find.h"
#include "src/views/stop_view.h"
#include "src/views/summary.h"

#include <inttypes.h>

gdbg_status *shell_show_stop(struct shell *shell, const struct run_order *order, struct page *page) {
    bool introduces_stepper = shell->interactive && debugger_take_hint(shell->debugger);
    return stop_view(shell->debugger, &(struct stop_style){shell->width, shell->interactive, order, introduces_stepper},
                     page);
}

static gdbg_status *walk_and_show(struct shell *shell, struct walk *walk, struct page *page) {
    TRY(debugger_walk(shell->debugger, walk));
    size_t outputs = walk_view(shell->debugger, walk, page);
    TRY(shell_show_stop(shell, NULL, page));
    struct topic topic = page_topic(page);
    if (debugger_dump_at_hand(shell->debugger)) topic.first_news = outputs; // a view of the stop finds them there
    page_set_topic(page, topic);
    return NULL;
}

struct switch_args {
    bool given;
};

static gdbg_status *invoke_stepper(struct shell *shell, const void *parsed, struct page *page) {
    const struct switch_args *no_restore = parsed;
    struct debugger *debugger = shell->debugger;
    SCOPED(walk) walk = {STRIDE_NONE};
    TRY(walk_and_show(shell, &walk, page));
    if (no_restore->given) debugger->stepper.restores = false;
    struct topic topic = page_topic(page);
    if (shell->interactive)
        page_say(page, STYLE_QUIET,
                 "Next: `step`, `next`, `cont [NODE]`, `break NODE`, `list`, or `exit`. Enter repeats a step.");
    page_set_topic(page, topic);
    return NULL;
}

struct times_args {
    int64_t times;
};

static gdbg_status *step(struct shell *shell, const void *args, struct page *page) {
    SCOPED(walk) walk = {STRIDE_STEP, ((const struct times_args *)args)->times};
    return walk_and_show(shell, &walk, page);
}

static gdbg_status *next(struct shell *shell, const void *args, struct page *page) {
    SCOPED(walk) walk = {STRIDE_NEXT, ((const struct times_args *)args)->times};
    return walk_and_show(shell, &walk, page);
}

static gdbg_status *finish(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    SCOPED(walk) walk = {STRIDE_FINISH, 1};
    return walk_and_show(shell, &walk, page);
}

struct cont_args {
    const char *node;
};

static gdbg_status *cont(struct shell *shell, const void *parsed, struct page *page) {
    const struct cont_args *args = parsed;
    struct debugger *debugger = shell->debugger;
    SCOPED(walk) walk = {STRIDE_CONTINUE, 1};
    if (args->node) {
        TRY(find_nodes(debugger_model(debugger), args->node, &walk.until, NULL));
        if (!debugger_may_reach(debugger, &walk.until))
            return INVALID("'%s' is not needed by the fetches and targets, so the run never comes to it%s", args->node,
                           debugger_thread_advice(debugger));
    }
    return walk_and_show(shell, &walk, page);
}

static gdbg_status *reverse_step(struct shell *shell, const void *args, struct page *page) {
    TRY(debugger_step_back(shell->debugger, ((const struct times_args *)args)->times));
    return shell_show_stop(shell, NULL, page);
}

static gdbg_status *reverse_continue(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    TRY(debugger_continue_back(shell->debugger));
    return shell_show_stop(shell, NULL, page);
}

struct goto_args {
    int64_t run, iteration;
    const char *node;
};

static gdbg_status *go_to_iteration(struct shell *shell, const struct goto_args *args, struct page *page) {
    struct debugger *debugger = shell->debugger;
    if (!debugger_is_live(debugger)) return INVALID("dumps cannot be paused in a loop; `pt -n I` shows any pass");
    AUTO_FREE node_list nodes = {0};
    if (args->node) TRY(find_nodes(debugger_model(debugger), args->node, &nodes, NULL));
    uint64_t run = args->run ? (uint64_t)args->run : debugger_run_number(debugger);
    TRY(debugger_goto_iteration(debugger, run, &nodes, args->iteration));
    return shell_show_stop(shell, NULL, page);
}

static gdbg_status *go_to(struct shell *shell, const void *parsed, struct page *page) {
    const struct goto_args *args = parsed;
    struct debugger *debugger = shell->debugger;
    if (args->iteration >= 0) return go_to_iteration(shell, args, page);
    if (args->node) return INVALID("--node needs --iteration; `cont %s` goes on to that node", args->node);
    if (!args->run) return INVALID("goto needs a RUN, or `--iteration N`");
    TRY(debugger_goto(debugger, (uint64_t)args->run));
    if (debugger_is_live(debugger)) return shell_show_stop(shell, &(struct run_order){0}, page);
    json_uint(page_json(page), "run", debugger_run_number(debugger));
    json_text(page_json(page), "stopped", "finished");
    return greeting_view(debugger, shell->width, page);
}

struct inject_args {
    const char *tensor, *expression;
};

static gdbg_status *inject(struct shell *shell, const void *parsed, struct page *page) {
    const struct inject_args *args = parsed;
    AUTO(expr) expr = NULL;
    TRY(expr_parse(args->expression, NULL, &expr));
    struct expr_scope scope = lookup_scope(shell->debugger);
    AUTO(gdbg_tensor) value = NULL;
    TRY(expr_evaluate(expr, &scope, &value));
    SCOPED(text) outcome = {0};
    TRY(debugger_inject(shell->debugger, args->tensor, value, &outcome));
    row_add(page_row(page), STYLE_PLAIN, "%s", text_string(&outcome));
    return shell_show_stop(shell, NULL, page);
}

static void add_restored(const node_list *restored, uint64_t run, struct page *page) {
    enum { MOST_NAMED = 8 };
    json_open(page_json(page), "restored", '[');
    for (size_t i = 0; i < restored->count; i++) json_text(page_json(page), NULL, restored->items[i]->name);
    json_close(page_json(page), ']');
    page_say(page, STYLE_PLAIN, "Back at the start of run %" PRIu64 ". %s", run,
             restored->count ? "Put back:" : "No state had changed.");
    for (size_t i = 0; i < MIN(restored->count, MOST_NAMED); i++) {
        struct row *row = page_row(page);
        row_pad(row, 2);
        row_add_node_name(row, restored->items[i]);
        row_add(row, STYLE_OP, " (%s)",
                node_is_variable(restored->items[i]) ? "variable" : restored->items[i]->op->name);
    }
    if (restored->count > MOST_NAMED) page_say(page, STYLE_PLAIN, "  and %zu more", restored->count - MOST_NAMED);
}

static gdbg_status *leave(struct shell *shell, const void *parsed, struct page *page) {
    const struct switch_args *keep = parsed;
    struct debugger *debugger = shell->debugger;
    if (!debugger->stepper.open) {
        shell->done = true;
        return NULL;
    }
    bool restore = debugger->stepper.restores && !keep->given;
    AUTO_FREE node_list restored = {0};
    TRY(debugger_close_stepper(debugger, restore, &restored));
    if (restore)
        add_restored(&restored, debugger_run_number(debugger) + 1, page);
    else
        page_say(page, STYLE_PLAIN, "The stepper is closed, and all state stays as it is.");
    return NULL;
}

#define TIMES_ARGS \
    ARGS(times_args, {"--num_times", ARG_NUMBER, 0, "Do it N times.", "-t", "N", .least = 1, .fallback = 1})

const struct command stepping_commands[] = {
    {"invoke_stepper", NULL, "Begin the next run, paused before its first node.", invoke_stepper,
     ARGS(switch_args, {"--no-restore", ARG_FLAG, 0, "Make `exit` leave variables and other state as they are."}),
     "invoke_stepper",
     "The stepper is the real run, paused. `step`, `cont`, a breakpoint, a failed op and Ctrl-C open it too.",
     .live = true},
    {"step", "s st", "Execute one node, going into calls and loops.", step, TIMES_ARGS, "step -t 3", .live = true,
     .repeats = true},
    {"next", "n", "Execute one node, or one whole call or loop.", next, TIMES_ARGS, "next", .live = true,
     .repeats = true},
    {"finish", "fin", "Go on until the current call or loop is over.", finish, NO_ARGS, "finish", .live = true,
     .repeats = true},
    {"cont", "c ct continue", "Go on until NODE has run, a breakpoint, or the end of the run.", cont,
     ARGS(cont_args, {"NODE", ARG_NODE, 0, "Stop after this node.", .optional = true}), "cont output/Softmax",
     .live = true, .repeats = true},
    {"inject", "inject_value override override_value", "Replace the value of a tensor or a variable in the paused run.",
     inject,
     ARGS(inject_args, {"TENSOR", ARG_TENSOR, offsetof(struct inject_args, tensor), "A tensor or a variable."},
          {"EXPR", ARG_EXPRESSION, offsetof(struct inject_args, expression),
           "The value, which is cast to the tensor's dtype."}),
     "inject output/Softmax clip(`output/Softmax`, 1e-7, 1)",
     "A tensor that has been computed already is replaced, and the run replayed up to here. In a loop, only the "
     "current pass's value "
     "changes. The shape must stay the same, except while paused at a failed op.",
     .live = true},
    {"exit", NULL, "Close the stepper and undo its run. Outside the stepper, quit.", leave,
     ARGS(switch_args, {"--keep", ARG_FLAG, 0, "Leave variables, queues, tables and random state as they are."}),
     "exit"},
    {0},
};

const struct command history_commands[] = {
    {"reverse-step", "rs", "Go back by one node.", reverse_step, TIMES_ARGS, "reverse-step", .live = true,
     .repeats = true},
    {"reverse-continue", "rc", "Go back to the last breakpoint or watchpoint, else to the start of the run.",
     reverse_continue, NO_ARGS, "reverse-continue", .live = true, .repeats = true},
    {"goto", NULL, "Go to the end of another run, with its tensors, or to an iteration of a loop.", go_to,
     ARGS(goto_args,
          {"--iteration", ARG_NUMBER, offsetof(struct goto_args, iteration),
           "Pause at the same node in this iteration of its loop, counting from 0.", "-i", "N", .fallback = -1},
          {"--node", ARG_NODE, offsetof(struct goto_args, node),
           "Pause at this node instead, the first time that it comes in that iteration.", NULL, "NODE"},
          {"RUN", ARG_NUMBER, 0, "Counting from 1. With --iteration, the default is this run.", .optional = true,
           .least = 1}),
     "goto 1",
     "The run is replayed from the nearest snapshot, with the same bits and without printing or saving again. Under "
     "`gdbg inspect` it opens that run's dump."},
    {0},
};
