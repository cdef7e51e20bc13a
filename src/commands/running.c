// Commands that run the model, or change what a run is.
#include "src/commands/tables.h"

#include "dumps/write/packing.h"
#include "runtime/graph/names.h"
#include "runtime/state/variable.h"
#include "src/debugger/assign.h"
#include "src/debugger/lookup.h"
#include "src/debugger/running.h"
#include "src/job/inner_tensors.h"
#include "src/views/profile_view.h"
#include "src/views/run_info_view.h"
#include "src/views/stop_view.h"
#include "src/views/summary.h"

static gdbg_status *run(struct shell *shell, const void *args, struct page *page) {
    const struct run_order *order = args;
    if (order->selection.excluded && !order->filter) return INVALID("run: -fenn means nothing without -f");
    TRY(debugger_run(shell->debugger, order));
    TRY(shell_show_stop(shell, order, page));
    return order->profiled && shell->debugger->profile && shell->debugger->profile->complete
               ? profile_brief_view(shell->debugger, page)
               : NULL;
}

static gdbg_status *run_info(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    const struct recorder *recorder = shell->debugger->recorder;
    const struct dump *dump = recorder ? recorder_dump(recorder, MAIN_THREAD) : NULL;
    if (dump && page_json(page)) TRY(dump_lay_out(dump)); // a script is given the folder, and may open it
    return run_info_view(shell->debugger, page);
}

struct change_args {
    const char *tensor, *value;
};

static gdbg_status *change_job(struct shell *shell, const void *parsed, struct page *page) {
    const struct change_args *args = parsed;
    struct edge tensor = {0};
    TRY(job_find_tensor(driver_next_job(&shell->debugger->driver), debugger_model(shell->debugger), args->tensor,
                        &tensor));
    TRY(debugger_change_job(shell->debugger, tensor, args->value));
    if (args->value) TRY(debugger_note_feed(shell->debugger, args->value));
    const struct feed *feed = job_find_feed(driver_next_job(&shell->debugger->driver), tensor);
    if (args->value) {
        page_say(page, STYLE_PLAIN, "From the next run on, %s%s is fed %s %s.", EDGE_ARGS(tensor),
                 dtype_name(feed->value->dtype), SHAPE_TEXT(&feed->value->shape));
    } else {
        page_say(page, STYLE_PLAIN, "From the next run on, %s%s is fetched.", EDGE_ARGS(tensor));
    }
    return NULL;
}

static gdbg_status *set(struct shell *shell, const void *parsed, struct page *page) {
    const struct change_args *args = parsed;
    struct debugger *debugger = shell->debugger;
    bool was_in_run = driver_in_run(&debugger->driver);
    const char *expression = args->value + (args->value[0] == '='); // as in gdb
    struct edge target = {0};
    SCOPED(text) outcome = {0};
    TRY(debugger_set(debugger, args->tensor, expression, &target, &outcome));
    page_say(page, STYLE_PLAIN, "%s", text_string(&outcome));
    if (was_in_run) return shell_show_stop(shell, NULL, page);
    SCOPED(found_value) found = {0};
    TRY(lookup_standing_value(debugger, target.node, &found));
    struct shown_tensor shown = shown_live(debugger, target, found.value);
    shown.is_variable = node_is_variable(target.node);
    summary_json(page_json(page), &shown, (size_t)debugger_setting(debugger, SETTING_PRINT_ELEMENTS));
    struct row *row = page_row(page);
    row_pad(row, 2);
    row_add_summary(row, &shown);
    return NULL;
}

static gdbg_status *keep(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    TRY(status_prefix(dump_writer_lay_out(shell->debugger->writer), "the dumps are still temporary"));
    debugger_keep_dumps(shell->debugger);
    const char *root = dump_writer_root(shell->debugger->writer);
    json_text(page_json(page), "dump_root", root);
    page_say(page, STYLE_PLAIN, "The dumps%s%s will be kept at exit.", root ? " in " : "", root ? root : "");
    return NULL;
}

#define AT(field) offsetof(struct run_order, field)

const struct command running_commands[] = {
    {"run", "r", "Do the next run, and dump its tensors.", run,
     ARGS(run_order,
          {"--times", ARG_NUMBER, AT(times), "Do N runs and dump the last; with -f, at most N.", "-t", "N", .least = 1},
          {"--till_filter_pass", ARG_FILTER, AT(filter), "Run until some tensor passes the filter, and dump that run.",
           "-f", "FILTER"},
          {"--filter_exclude_node_names", ARG_REGEX, AT(selection.excluded), "Nodes that cannot make -f stop.", "-fenn",
           "RE"},
          {"--no_debug", ARG_FLAG, AT(unwatched), "Dump nothing.", "-n"},
          {"--profile", ARG_FLAG, AT(profiled), "Time each node instead of dumping it; see `lp`.", "-p"},
          {"--node_name_filter", ARG_REGEX, AT(selection.node_name), "Dump and test only nodes with such names.",
           .value_name = "RE"},
          {"--op_type_filter", ARG_REGEX, AT(selection.op_type), "Dump and test only such ops.", .value_name = "RE"},
          {"--tensor_dtype_filter", ARG_REGEX, AT(selection.dtype),
           "Dump and test only such dtypes (float32, float32_ref).", .value_name = "RE"}),
     "run -f has_inf_or_nan",
     "At the plain prompt it shows the fetches and a row for each layer, or the first tensors that passed the filter. "
     "A filter that never passes ends at the program's last run, or after one run if there is no limit and nothing "
     "changes between runs. "
     "A run that was not dumped is replayed when its tensors are first asked for.",
     .live = true},
    {"run_info", "ri", "Show the run's number, fetches, targets and feeds, and the filters.", run_info, NO_ARGS, "ri"},
    {"feed", NULL, "Give a tensor a value, from the next run on.", change_job,
     ARGS(change_args,
          {"TENSOR", ARG_TENSOR, offsetof(struct change_args, tensor),
           "Any tensor. One in a function has the value in every call."},
          {"VALUE", ARG_VALUE, offsetof(struct change_args, value),
           "A literal, random, zeros, ones, or a .npy, .csv, .png or .jpg file."}),
     "feed learning_rate 0.1", .live = true},
    {"fetch", NULL, "Add a tensor to the fetches, from the next run on.", change_job,
     ARGS(change_args, {"TENSOR", ARG_TENSOR, offsetof(struct change_args, tensor),
                        "Any tensor. One in a function gives its value in the last call."}),
     "fetch output/Softmax", .live = true},
    {"set", NULL, "Give a variable a new value, now and in every replay.", set,
     ARGS(change_args,
          {"VARIABLE", ARG_VARIABLE, offsetof(struct change_args, tensor),
           "A variable, or a constant such as an ONNX initializer."},
          {"EXPR", ARG_EXPRESSION, offsetof(struct change_args, value),
           "The value, which is cast and broadcast to fit."}),
     "set hidden/weights `hidden/weights` / 2",
     "Earlier runs keep the old value, and any later ones are forgotten. A constant or an input is fed the value from "
     "now on.",
     .live = true},
    {"keep", NULL, "Keep the dumps at exit, for `gdbg inspect`.", keep, NO_ARGS, "keep", .live = true},
    {0},
};
