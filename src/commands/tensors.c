// Commands that list, print and compute with tensors.
#include "src/commands/tables.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "src/job/find.h"
#include "src/job/inner_tensors.h"
#include "src/views/tensor_list.h"
#include "src/views/tensor_search.h"
#include "src/views/value_view.h"

#include <inttypes.h>

struct list_tensors_args {
    struct tensor_query query;
    const char *word;
};

static gdbg_status *list_tensors(struct shell *shell, const void *parsed, struct page *page) {
    const struct list_tensors_args *args = parsed;
    struct debugger *debugger = shell->debugger;
    struct tensor_query completed = args->query, *query = &completed;
    const char *word = args->word;
    if (word && !query->filter && status_ok(filters_find(&debugger->filters, word, &query->filter))) word = NULL;
    if (query->selection.excluded && !query->filter) return INVALID("list_tensors: -fenn means nothing without -f");
    AUTO_FREE index_list entries = {0};
    TRY(tensor_list_select(debugger, query, &entries));
    TRY(selection_explain_misses(&query->selection, debugger_model(debugger), debugger_notifier(debugger)));
    const struct dump *dump = NULL;
    TRY(debugger_dump(debugger, &dump));
    const char *reading = NULL;
    if (word) TRY(tensor_search(dump, word, &entries, &reading));
    tensor_list_json(dump, &entries, page_json(page));
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "%zu", entries.count);
    if (entries.count != dump->entries.count) row_add(row, STYLE_HEADING, " of %zu", dump->entries.count);
    row_add(row, STYLE_HEADING, " tensor%s of run %" PRIu64, PLURAL(dump->entries.count), dump->run);
    if (debugger->thread != MAIN_THREAD) row_add(row, STYLE_HEADING, " on %s", dump->thread);
    if (word) row_add(row, STYLE_HEADING, ", %s %s%s", reading, word, query->filter ? "," : "");
    if (query->filter) row_add(row, STYLE_HEADING, " pass%s %s", entries.count == 1 ? "es" : "", query->filter->name);
    enum { SHORT_LIST = 20 };
    if (shell->interactive && !shell->redirected && !shell->sink.navigate)
        TRY(tensor_list_fitted_view(debugger, &entries, shell->width, SHORT_LIST, page));
    else
        TRY(tensor_list_view(debugger, &entries, entries.count, shell->width, false, page));
    return tensor_list_set_topic(debugger, query, &entries, (struct topic){TOPIC_TENSORS}, page);
}

struct print_tensor_args {
    int64_t run;
    const char *subject, *ranges, *path;
    int64_t number;
    bool all, statistics, now;
};

// Slices, saves and shows a tensor as the flags say.
static gdbg_status *print(struct shell *shell, struct shown_tensor shown, const char *slice,
                          const struct print_tensor_args *args, struct page *page) {
    const struct debugger *debugger = shell->debugger;
    if ((slice || args->path) && !shown.value)
        return status_new(GDBG_FAILED_PRECONDITION, "'%s' has no value to slice or save", args->subject);
    AUTO(gdbg_tensor) part = NULL;
    if (slice) {
        TRY(expr_slice(shown.value, slice, &part));
        struct shown_tensor whole = shown;
        shown = shown_value(whole.entry.tensor, part, debugger_pool(debugger));
        shown.entry.device = whole.entry.device;
        shown.iteration = whole.iteration;
        shown.is_variable = whole.is_variable;
    }
    size_t most = args->all ? SIZE_MAX : (size_t)debugger_setting(debugger, SETTING_PRINT_ELEMENTS);
    summary_json(page_json(page), &shown, most);
    if (args->statistics && stats_finite_count(&shown.entry.stats))
        json_double(page_json(page), "std", shown.entry.stats.std);
    struct value_style style = {shell->width, most, args->statistics, slice, args->ranges};
    TRY(value_view(&shown, &style, page));
    size_t first_news = page_row_count(page);
    if (args->path) {
        TRY(npy_write(args->path, shown.value));
        row_add(page_row(page), STYLE_PLAIN, "Saved to %s.", args->path);
    }
    return value_set_topic(&shown, &style, first_news, page);
}

static gdbg_status *list_executions(struct shell *shell, const struct dump *dump, const index_list *executions,
                                    const char *name, struct page *page) {
    tensor_list_json(dump, executions, page_json(page));
    page_say(page, STYLE_HEADING, "%s was computed %zu times. `pt -n 0 %s` prints the first, and -n -1 the last.", name,
             executions->count, name);
    TRY(tensor_list_view(shell->debugger, executions, executions->count, shell->width, true, page));
    return tensor_list_set_topic(shell->debugger, &(struct tensor_query){0}, executions, (struct topic){TOPIC_TENSORS},
                                 page);
}

static gdbg_status *print_tensor(struct shell *shell, const void *parsed, struct page *page) {
    const struct print_tensor_args *args = parsed;
    struct debugger *debugger = shell->debugger;
    if (args->run && (uint64_t)args->run != debugger_run_number(debugger))
        TRY(debugger_goto(debugger, (uint64_t)args->run));
    SCOPED(tensor_reference) reference = {0};
    TRY(tensor_reference_parse(debugger_model(debugger), args->subject, &reference));
    SCOPED(found_value) found = {0};
    const struct node *variable =
        args->now && debugger_is_live(debugger) ? find_variable(debugger_model(debugger), reference.name) : NULL;
    TRY(variable ? lookup_standing_value(debugger, variable, &found)
                 : lookup_value(debugger, reference.name, args->number, &found));
    const struct dump_entry *entry = found.entry;
    if (!entry) return print(shell, shown_live(debugger, found.tensor, found.value), reference.slice, args, page);

    size_t count = found.executions.count;
    bool undecided = args->number == NO_NUMBER && count > 1 && !driver_in_run(&debugger->driver);
    if (undecided && args->path)
        return INVALID("%s was computed %zu times: say which to save with -n", reference.name, count);
    if (undecided) return list_executions(shell, found.dump, &found.executions, reference.name, page);
    struct shown_tensor shown = shown_entry(entry);
    AUTO(gdbg_tensor) value = NULL;
    if (entry->value != DUMP_UNINITIALISED && entry->value != DUMP_OPAQUE) {
        AUTO(gdbg_status) error = found_value_read(&found, &value);
        if (error && (entry->value == DUMP_STORED || reference.slice || args->path)) return STEAL(error);
        if (error) notify(debugger_notifier(debugger), "%s", error->message); // its summary is still worth showing
    }
    shown.value = value;
    return print(shell, shown, reference.slice, args, page);
}

static gdbg_status *print_feed(struct shell *shell, const void *parsed, struct page *page) {
    const struct print_tensor_args *args = parsed;
    struct debugger *debugger = shell->debugger;
    SCOPED(tensor_reference) reference = {0};
    TRY(tensor_reference_parse(debugger_model(debugger), args->subject, &reference));
    struct edge tensor = {0};
    const struct job *job = debugger_is_live(debugger) ? debugger_job_in_view(debugger) : NULL;
    TRY(job_find_tensor(job ? job : &(struct job){0}, debugger_model(debugger), reference.name, &tensor));
    const struct feed *feed = job ? job_find_feed(job, tensor) : NULL;
    if (job ? !feed : !edge_list_has(&recorder_dump(debugger->recorder, MAIN_THREAD)->feeds, tensor)) {
        return status_new(GDBG_NOT_FOUND, "'%s' is not fed; `run_info` lists the feeds", reference.name);
    }
    if (!feed) return print_tensor(shell, args, page);
    AUTO(gdbg_tensor) value = NULL;
    TRY(job_feed_value(job, feed, MAX(debugger_run_number(debugger), 1), &value));
    return print(shell, shown_live(debugger, tensor, value), reference.slice, args, page);
}

static gdbg_status *evaluate(struct shell *shell, const void *parsed, struct page *page) {
    const struct print_tensor_args *args = parsed;
    AUTO(expr) expr = NULL;
    TRY(expr_parse(args->subject, NULL, &expr));
    struct expr_scope scope = lookup_scope(shell->debugger);
    AUTO(gdbg_tensor) value = NULL;
    TRY(expr_evaluate(expr, &scope, &value));
    return print(shell, shown_value((struct edge){0}, value, scope.pool), NULL, args, page);
}

#define QUERY(field) offsetof(struct list_tensors_args, query.field)
#define AT(field) offsetof(struct print_tensor_args, field)
#define SHOWING_ARGS                                                                                              \
    {"--all", ARG_FLAG, AT(all), "Show every element, however many.", "-a"},                                      \
        {"--numeric_summary", ARG_FLAG, AT(statistics), "Add counts by sign, and min, max, mean and std.", "-s"}, \
        {"--ranges", ARG_WORD, AT(ranges), "Highlight and count the elements in [lo,hi] or [[lo,hi],[lo,hi]].",   \
         "-r",       "RANGES"},                                                                                   \
    {                                                                                                             \
        "--write_path", ARG_OUTPUT, AT(path), "Also save it as a .npy file.", "-w", "PATH"                        \
    }
#define NUMBER_ARG                                                                                                \
    {                                                                                                             \
        "--number", ARG_NUMBER, AT(number), "Which execution, from 0; negative counts from the last.", "-n", "I", \
            .least = -INT64_MAX, .fallback = NO_NUMBER                                                            \
    }

const struct command tensor_commands[] = {
    {"list_tensors", "lt", "List the run's tensors, with dtype, shape and health.", list_tensors,
     ARGS(list_tensors_args,
          {"--tensor_filter", ARG_FILTER, QUERY(filter), "Only those that pass the filter.", "-f", "FILTER"},
          {"--filter_exclude_node_names", ARG_REGEX, QUERY(selection.excluded), "With -f, leave out such nodes.",
           "-fenn", "RE"},
          {"--node_name_filter", ARG_REGEX, QUERY(selection.node_name),
           "Only nodes, or ONNX values, whose names match from the start.", "-n", "RE"},
          {"--op_type_filter", ARG_REGEX, QUERY(selection.op_type), "Only such op types.", "-t", "RE"},
          {"--sort_by", ARG_CHOICE, QUERY(sort_key), "The order.", "-s", "KEY", SORT_KEY_NAMES},
          {"--reverse", ARG_FLAG, QUERY(reverse), "Reverse it.", "-r"},
          {"WORD", ARG_NODE, offsetof(struct list_tensors_args, word),
           "A filter, an op type, a layer, or a piece of the names.", .optional = true}),
     "lt -n .*Softmax -s dump_size",
     "`lt Relu` lists the tensors of that op, and `lt hidden` those of that layer. Any other word is looked for "
     "anywhere in the tensors' names and ops, whatever its case: as it is written, and then as a regex."},
    {"print_tensor", "pt p print", "Show a tensor's value.", print_tensor,
     ARGS(print_tensor_args, SHOWING_ARGS, NUMBER_ARG,
          {"--run", ARG_NUMBER, AT(run), "Go to this run first, as `goto` does.", .value_name = "RUN", .least = 1},
          {"--now", ARG_FLAG, AT(now), "Of a variable: its present value, and not the one that the run began with."},
          {"TENSOR", ARG_TENSOR, AT(subject), "node, node:slot or an ONNX value's name, then any slice, as in NumPy."}),
     "pt hidden/Relu:0[0, -4:] -s",
     "A tensor in a loop or function may have several executions: they are listed, or while the run is paused the "
     "latest is shown. "
     "Write function/node where several functions have a node of that name. A resource variable, and any variable "
     "while stepping, shows its present value."},
    {"print_feed", "pf", "Show a fed value.", print_feed,
     ARGS(print_tensor_args, SHOWING_ARGS, NUMBER_ARG,
          {"TENSOR", ARG_FEED, AT(subject), "A feed's name, then any slice."}),
     "pf learning_rate"},
    {"eval", "ev", "Compute an expression over tensors.", evaluate,
     ARGS(print_tensor_args, SHOWING_ARGS,
          {"EXPR", ARG_EXPRESSION, AT(subject), "As in NumPy, with tensors in backquotes; see `help expressions`."}),
     "eval argmax(`output/Softmax`, axis=1)"},
    {0},
};
