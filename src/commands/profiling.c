// The command that browses what `run -p` measured.
#include "src/commands/tables.h"

#include "src/views/profile_view.h"

struct profile_args {
    struct profile_query query;
    const char *op_time, *exec_time, *trace;
    int unit;
};

static gdbg_status *list_profile(struct shell *shell, const void *parsed, struct page *page) {
    const struct profile_args *args = parsed;
    const struct debugger *debugger = shell->debugger;
    struct profile_query query = args->query;
    TRY(status_prefix(interval_parse(args->op_time, &query.op_time), "-o"));
    TRY(status_prefix(interval_parse(args->exec_time, &query.exec_time), "-e"));
    if (!debugger->profile || !debugger->profile->run)
        return status_new(GDBG_FAILED_PRECONDITION, "no run has been profiled: `run -p` does that");
    TRY(selection_explain_misses(&query.selection, debugger_model(debugger), debugger_notifier(debugger)));
    return args->trace ? profile_write_trace(debugger, &query, args->trace, page)
                       : profile_view(debugger, &query, (enum time_unit)args->unit, page);
}

#define AT(field) offsetof(struct profile_args, field)

const struct command profiling_commands[] = {
    {"list_profile", "lp", "List how long each node took in the last `run -p`.", list_profile,
     ARGS(
         profile_args,
         {"--node_name_filter", ARG_REGEX, AT(query.selection.node_name), "Only nodes with such names.", "-n", "RE"},
         {"--op_type_filter", ARG_REGEX, AT(query.selection.op_type), "Only such ops.", "-t", "RE"},
         {"--device_name_filter", ARG_REGEX, AT(query.device), "Only on devices with such full names.", "-d", "RE"},
         {"--file_path_filter", ARG_REGEX, AT(query.file), "Only nodes made in such source files.", "-f", "RE"},
         {"--min_lineno", ARG_NUMBER, AT(query.first_line), "Only nodes made on or after this line.",
          .value_name = "A"},
         {"--max_lineno", ARG_NUMBER, AT(query.line_limit), "Only nodes made before this line.", .value_name = "B",
          .least = 1},
         {"--op_time", ARG_WORD, AT(op_time), "Only op times in an interval: >100us, <=2ms, [1ms,1s].", "-o", "IV"},
         {"--execution_time", ARG_WORD, AT(exec_time), "Only exec times in an interval.", "-e", "IV"},
         {"--group_by", ARG_CHOICE, AT(query.grouping), "Add the executions up.", "-g", "WHAT", PROFILE_GROUPING_NAMES},
         {"--depth", ARG_NUMBER, AT(query.scope_depth),
          "How many parts of a name or a module's path make a scope. Default 1.", .value_name = "N", .least = 1,
          .fallback = 1},
         {"--sort_by", ARG_CHOICE, AT(query.sort_key), "Sort, least first.", "-s", "KEY", PROFILE_KEY_NAMES},
         {"--reverse", ARG_FLAG, AT(query.reverse), "Reverse the order.", "-r"},
         {"--time_unit", ARG_CHOICE, AT(unit), "The unit of the table's times.", NULL, "UNIT", TIME_UNIT_NAMES},
         {"--write_trace", ARG_OUTPUT, AT(trace), "Write a trace for Perfetto or Chrome instead.", "-w", "FILE"}),
     "lp -g op_type",
     "Op time is a node's own computing; exec time adds the executor's work up to the next node. "
     "Executions are listed in the order they started, and totals with the longest op time first.",
     .live = true},
    {0},
};
