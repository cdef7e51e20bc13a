// Commands that show the program that built the graph.
#include "src/commands/tables.h"

#include "base/path.h"
#include "base/suggest.h"
#include "src/views/source_pages.h"

static gdbg_status *say_none_recorded(struct page *page) {
    page_say(page, STYLE_PLAIN,
             "No stack traces were recorded. Debugger V2 dumps have them,\n"
             "and so do models that were saved with save_debug_info=True.");
    return NULL;
}

static gdbg_status *gather_facts(struct debugger *debugger, bool needs_dump, struct source_facts *out) {
    *out = (struct source_facts){debugger_model(debugger), .profile = debugger->profile};
    AUTO(gdbg_status) error = debugger_dump(debugger, &out->dump);
    bool has_none = error && (error->code == GDBG_FAILED_PRECONDITION || error->code == GDBG_NOT_FOUND);
    return has_none && !needs_dump ? NULL : STEAL(error);
}

static gdbg_status *list_source(struct shell *shell, const void *args, struct page *page) {
    if (!debugger_model(shell->debugger)->source_files.count) return say_none_recorded(page);
    struct source_facts facts;
    TRY(gather_facts(shell->debugger, false, &facts));
    return source_list_view(&facts, args, page);
}

static bool path_ends_with(const char *path, const char *end) {
    size_t size = strlen(path), wanted = strlen(end);
    return size > wanted && path[size - wanted - 1] == '/' && strcmp(path + size - wanted, end) == 0;
}

// By its path or the end of that. Without a name, the user's file. Of several, one of the user's goes first.
static gdbg_status *find_file(const struct model *model, const char *name, const struct source_file **out) {
    *out = name ? strmap_get(&model->source_files_by_path, bytes_of(name)) : NULL;
    if (*out) return NULL;
    const struct source_file *rival = NULL;
    struct suggestions near = {.wanted = bytes_of(name ? path_name(name) : "")};
    for (size_t i = 0; i < model->source_files.count; i++) {
        const struct source_file *file = model->source_files.items[i];
        suggestions_offer(&near, path_name(file->path));
        if (name && !path_ends_with(file->path, name)) continue;
        if (*out && file->is_library == (*out)->is_library) {
            rival = file;
        } else if (!*out || !file->is_library) {
            *out = file;
            rival = NULL;
        }
    }
    if (rival) return INVALID("that could be %s or %s; `ls` lists the files", (*out)->path, rival->path);
    if (*out) return NULL;
    return suggestions_attach(
        &near, status_new(GDBG_NOT_FOUND, "no node was made in '%s'; `ls` lists the files", name ? name : ""));
}

struct print_source_args {
    struct source_file_query query;
    const char *file;
};

static gdbg_status *print_source(struct shell *shell, const void *parsed, struct page *page) {
    const struct print_source_args *args = parsed;
    struct debugger *debugger = shell->debugger;
    const struct model *model = debugger_model(debugger);
    if (!model->source_files.count && !args->file) return say_none_recorded(page);
    const struct source_file *file = NULL;
    TRY(find_file(model, args->file, &file));
    if (args->query.cost && !(debugger->profile && debugger->profile->run))
        return status_new(GDBG_FAILED_PRECONDITION, "no run has been profiled: `run -p` does that");
    struct source_facts facts = {model, .profile = debugger->profile};
    if (!args->query.cost) TRY(gather_facts(debugger, args->query.tensors, &facts));
    return source_file_view(&facts, file, &args->query, page);
}

#define LIST(field) offsetof(struct source_list_query, field)
#define AT(field) offsetof(struct print_source_args, field)

const struct command source_commands[] = {
    {"list_source", "ls", "List the Python files that built the graph.", list_source,
     ARGS(source_list_query, {"--path_filter", ARG_REGEX, LIST(path), "Only files with such paths.", "-p", "RE"},
          {"--node_name_filter", ARG_REGEX, LIST(node), "Count only nodes with such names.", "-n", "RE"}),
     "ls -n loss", "It needs stack traces: a Debugger V2 dump, or a model that was saved with its debug info."},
    {"print_source", "ps", "Show a Python file, with the nodes that each line made.", print_source,
     ARGS(print_source_args,
          {"--tensors", ARG_FLAG, AT(query.tensors), "List the run's tensors in place of nodes.", "-t"},
          {"--line_begin", ARG_NUMBER, AT(query.line), "Start just before this line, and mark it.", "-b", "N",
           .least = 1},
          {"--max_elements_per_line", ARG_NUMBER, AT(query.most), "How many to list under a line. Default 10.", "-m",
           "N", .fallback = 10},
          {"--cost_type", ARG_CHOICE, AT(query.cost), "Show each line's time in the last `run -p` instead.", "-c",
           "COST", LINE_COST_NAMES},
          {"FILE", ARG_SOURCE, AT(file), "Its path, or the end of that. Default: your only file.", .optional = true}),
     "ps -t",
     "A node counts for the innermost line of its stack that is in the file. Those with NaN or Inf are always listed."},
    {0},
};
