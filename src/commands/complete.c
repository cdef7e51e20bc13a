// Completion, from the kind of argument that is due.
#include "src/commands/command.h"

#include "base/path.h"
#include "runtime/graph/source.h"
#include "runtime/state/variable.h"
#include "src/commands/parse.h"
#include "src/commands/shell_state.h"

#include <ctype.h>

struct completer {
    const struct debugger *debugger;
    struct bytes prefix;
    struct completions *out;
};

static gdbg_status *offer(struct completer *completer, struct bytes word, const char *suffix) {
    if (!bytes_start_with(word, completer->prefix)) return NULL;
    struct completions *out = completer->out;
    const char *copy = arena_printf(&out->arena, "%.*s%s", (int)word.size, word.data, suffix);
    TRY(ALLOCATED(copy));
    SCOPED(text) shown = {0};
    text_add_printable(&shown, bytes_of(copy));
    if (shown.size != strlen(copy)) return text_status(&shown); // it would reach the terminal raw
    return VEC_PUSH(&out->words, copy);
}

static gdbg_status *offer_each(struct completer *completer, const char *words, const char *separator) {
    while (words && *words) {
        size_t size = strcspn(words, separator);
        TRY(offer(completer, (struct bytes){words, size}, ""));
        words += size + (words[size] != '\0');
    }
    return NULL;
}

// First words, or with `first` the words that can follow it.
static gdbg_status *offer_commands(struct completer *completer, const struct bytes *first) {
    for (size_t i = 0; command_at(i); i++) {
        const struct command *command = command_at(i);
        struct bytes word = {command->name, strcspn(command->name, " ")};
        if (command->live && !debugger_is_live(completer->debugger)) continue;
        if (!first)
            TRY(offer(completer, word, ""));
        else if (bytes_equal(word, *first) && word.data[word.size])
            TRY(offer(completer, bytes_of(word.data + word.size + 1), ""));
        if (!first && completer->prefix.size > 1) TRY(offer_each(completer, command->aliases, " "));
    }
    return NULL;
}

static bool is_feed(const struct job *job, struct edge tensor) {
    return job ? job_find_feed(job, tensor) != NULL : node_is_placeholder(tensor.node);
}

static gdbg_status *offer_own_names(struct completer *completer, const struct node *node, enum arg_kind kind,
                                    const struct job *job, const char *suffix) {
    for (struct edge tensor = {node, 0}; tensor.slot < node->output_count; tensor.slot++) {
        if (kind == ARG_TENSOR || is_feed(job, tensor))
            TRY(offer(completer, bytes_of(node->output_names[tensor.slot]), suffix));
    }
    return NULL;
}

static gdbg_status *offer_nodes(struct completer *completer, enum arg_kind kind, const char *suffix) {
    const struct debugger *debugger = completer->debugger;
    const struct model *model = debugger_model(debugger);
    const struct job *job = debugger_is_live(debugger) ? debugger_job_in_view(debugger) : NULL;
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        if (node->output_names && (kind == ARG_TENSOR || kind == ARG_FEED)) {
            TRY(offer_own_names(completer, node, kind, job, suffix));
            continue;
        }
        bool fits = kind == ARG_NODE || kind == ARG_OP || (kind == ARG_TENSOR && node->output_count) ||
                    (kind == ARG_VARIABLE && node_is_variable(node)) ||
                    (kind == ARG_FEED && is_feed(job, (struct edge){node, 0}));
        if (fits) TRY(offer(completer, bytes_of(kind == ARG_OP ? node->op->name : node->name), suffix));
    }
    return NULL;
}

// By their last names, until a slash is typed.
static gdbg_status *offer_source_files(struct completer *completer) {
    const struct model *model = debugger_model(completer->debugger);
    bool is_path = memchr(completer->prefix.data, '/', completer->prefix.size);
    for (size_t i = 0; i < model->source_files.count; i++) {
        const char *path = model->source_files.items[i]->path;
        TRY(offer(completer, bytes_of(is_path ? path : path_name(path)), ""));
    }
    return NULL;
}

// In an expression, a tensor after an open backquote and otherwise a function.
static gdbg_status *offer_in_expression(struct completer *completer, const char *line) {
    const char *open = NULL, *end = line + strlen(line), *start = end;
    for (const char *c = line; *c; c++) {
        if (*c == '`') open = open ? NULL : c;
    }
    while (!open && start > line && (isalnum((unsigned char)start[-1]) || start[-1] == '_')) start--;
    if (open) start = open + 1;
    completer->prefix = (struct bytes){start, (size_t)(end - start)};
    completer->out->word_start = (size_t)(start - line);
    if (open) return offer_nodes(completer, ARG_TENSOR, "`");
    for (size_t i = 0; expr_function_name(i); i++) TRY(offer(completer, bytes_of(expr_function_name(i)), "("));
    return NULL;
}

static gdbg_status *offer_values(struct completer *completer, const struct command_arg *arg, const char *line) {
    const struct debugger *debugger = completer->debugger;
    enum arg_kind kind = arg_kind_at(arg, line);
    switch (kind) {
    case ARG_CHOICE: return offer_each(completer, arg->choices, "|");
    case ARG_FILTER:
        for (size_t i = 0; filters_at(&debugger->filters, i); i++)
            TRY(offer(completer, bytes_of(filters_at(&debugger->filters, i)->name), ""));
        return NULL;
    case ARG_SETTING:
        for (int i = 0; i < SETTING_COUNT; i++) TRY(offer(completer, bytes_of(setting_defs[i].key), ""));
        return NULL;
    case ARG_THREAD:
        for (size_t i = 0; debugger_is_live(debugger) && i < session_thread_count(debugger->session); i++) {
            TRY(offer(completer, bytes_of(debugger_thread_name(debugger, i)), ""));
        }
        return offer(completer, bytes_of(MAIN_THREAD_NAME), "");
    case ARG_SOURCE: return offer_source_files(completer);
    case ARG_PATH:
    case ARG_OUTPUT:
    case ARG_VALUE: completer->out->paths = true; return NULL;
    case ARG_REGEX: return offer_nodes(completer, strstr(arg->name, "op_type") ? ARG_OP : ARG_NODE, "");
    case ARG_NODE:
        TRY(offer_nodes(completer, ARG_NODE, ""));
        return completer->out->words.count ? NULL : offer_nodes(completer, ARG_TENSOR, ""); // a value finds its node
    case ARG_OP:
    case ARG_TENSOR:
    case ARG_FEED:
    case ARG_VARIABLE: return offer_nodes(completer, kind, "");
    case ARG_EXPRESSION: return offer_in_expression(completer, line);
    case ARG_COMMAND: return offer_commands(completer, NULL);
    default: return NULL;
    }
}

static const struct command_arg *positional_from(const struct command_arg *arg) {
    while (arg && arg->name && !arg_is_positional(arg)) arg++;
    return arg && arg->name ? arg : NULL;
}

// The argument that the word starting at `end` is for, given the words from `at` up to there. NULL if there is none.
static const struct command_arg *argument_due(const struct command *command, const char *at, const char *end) {
    static const struct command_arg redirection = {"FILE", ARG_PATH};
    const struct command_arg *positional = positional_from(command->args), *awaited = NULL;
    for (at += strspn(at, BLANKS); at < end; at += strspn(at, BLANKS)) {
        struct bytes word = {at, MAX(word_length(at), 1)};
        const struct command_arg *flag = awaited ? NULL : command_find_flag(command, word),
                                 *filled = awaited ? awaited : positional;
        if (!flag && filled && arg_kind_at(filled, at) >= ARG_EXPRESSION) return filled;
        if (*at == '>') return &redirection;
        if (!flag && !awaited && positional) positional = positional_from(positional + 1);
        awaited = flag && flag->kind != ARG_FLAG ? flag : NULL;
        at += word.size;
    }
    return awaited ? awaited : positional;
}

static gdbg_status *collect(struct completer *completer, const char *line) {
    const char *start = completer->prefix.data, *first = line + strspn(line, BLANKS);
    if (start <= first) return offer_commands(completer, NULL);
    struct bytes first_word = {first, strcspn(first, BLANKS)};
    if (start == first + first_word.size + strspn(first + first_word.size, BLANKS))
        TRY(offer_commands(completer, &first_word));
    const struct command *command = NULL;
    const char *rest = line;
    if (completer->out->words.count || !status_ok(command_find(&rest, &command)) || rest > start) return NULL;
    const struct command_arg *arg = argument_due(command, rest, start);
    if (arg && (*start != '-' || !arg_is_positional(arg))) return offer_values(completer, arg, line);
    for (arg = command->args; arg && arg->name; arg++) {
        if (!arg_is_positional(arg)) TRY(offer(completer, bytes_of(arg->name), ""));
    }
    return NULL;
}

static int compare_words(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

gdbg_status *shell_complete(const struct shell *shell, const char *line, struct completions *out) {
    size_t start = strlen(line);
    while (start > 0 && !strchr(BLANKS ">", line[start - 1])) start--;
    out->word_start = start;
    struct completer completer = {shell->debugger, bytes_of(line + start), out};
    TRY(collect(&completer, line));
    if (out->words.count) qsort(out->words.items, out->words.count, sizeof *out->words.items, compare_words);
    size_t kept = 0;
    for (size_t i = 0; i < out->words.count; i++) {
        if (!kept || strcmp(out->words.items[kept - 1], out->words.items[i]) != 0)
            out->words.items[kept++] = out->words.items[i];
    }
    out->words.count = kept;
    return NULL;
}

void completions_free(struct completions *completions) {
    free(completions->words.items);
    arena_free(&completions->arena);
    *completions = (struct completions){0};
}
