// `help`, made from the command table.
#include "src/commands/tables.h"

enum { NAME_WIDTH = 24, ARG_WIDTH = 30 };

// Prose from `column` on, wrapped at the screen's edge but never inside backquotes. It starts on `row`.
static void add_wrapped(struct row *row, size_t column, size_t width, const char *prose, struct page *page) {
    size_t room = MAX(width, column + 30) - column - 1;
    while (*prose) {
        size_t end = 0;
        bool quoted = false;
        for (size_t i = 0; i <= room || !end; i++) {
            quoted ^= prose[i] == '`';
            if (!prose[i] || (prose[i] == ' ' && !quoted)) end = i;
            if (!prose[i]) break;
        }
        if (column && row_width(row) >= column) row = page_row(page);
        if (column) row_pad(row, column);
        row_add_prose(row, STYLE_PLAIN, (struct bytes){prose, end});
        prose += end + (prose[end] == ' ');
        if (*prose) row = page_row(page);
    }
}

static void add_entry(const struct command *command, size_t width, struct page *page) {
    struct row *row = page_row(page);
    row_pad(row, 2);
    row_add(row, STYLE_COMMAND, "%s", command->name);
    row_link(row, "help %s", command->name);
    size_t alias = command->aliases ? strcspn(command->aliases, " ") : 0;
    if (alias && alias <= 3) row_add(row, STYLE_QUIET, ", %.*s", (int)alias, command->aliases);
    add_wrapped(row, NAME_WIDTH + 1, width, command->summary, page);
    json_open(page_json(page), NULL, '{');
    json_text(page_json(page), "name", command->name);
    json_text(page_json(page), "summary", command->summary);
    json_close(page_json(page), '}');
}

// With `first_word`, only the commands that start with it.
static void list_commands(const struct shell *shell, const char *first_word, struct page *page) {
    json_open(page_json(page), "commands", '[');
    for (const struct command_group *group = command_groups; group->title; group++) {
        size_t listed = 0;
        for (const struct command *const *table = group->tables; *table; table++) {
            for (const struct command *command = *table; command->name; command++) {
                if (first_word ? !bytes_is((struct bytes){command->name, strcspn(command->name, " ")}, first_word)
                               : command->live && !debugger_is_live(shell->debugger))
                    continue;
                if (listed++ == 0) page_say(page, STYLE_HEADING, "%s", group->title);
                add_entry(command, shell->width, page);
            }
        }
    }
    json_close(page_json(page), ']');
}

static void describe_arg(const struct command_arg *arg, size_t width, struct page *page) {
    struct row *row = page_row(page);
    row_add(row, STYLE_COMMAND, "  %s%s%s", arg->brief ? arg->brief : "", arg->brief ? ", " : "", arg->name);
    if (arg->value_name) row_add(row, STYLE_PLAIN, " %s", arg->value_name);
    SCOPED(text) help = {0};
    text_printf(&help, "%s%s%s", arg->help, arg->choices ? " One of " : "", arg->choices ? arg->choices : "");
    add_wrapped(row, ARG_WIDTH, width, text_string(&help), page);
}

static void describe(const struct command *command, size_t width, struct page *page) {
    SCOPED(text) usage = {0};
    command_write_usage(command, &usage);
    struct json *json = page_json(page);
    json_text(json, "name", command->name);
    json_text(json, "usage", text_string(&usage));
    json_text(json, "summary", command->summary);
    json_text(json, "example", command->example);
    row_add(page_row(page), STYLE_HEADING, "%s", text_string(&usage));
    add_wrapped(page_row(page), 0, width, command->summary, page);
    if (command->details) add_wrapped(page_row(page), 0, width, command->details, page);
    for (const struct command_arg *arg = command->args; arg && arg->name; arg++) describe_arg(arg, width, page);
    if (command->aliases) row_add(page_row(page), STYLE_QUIET, "Also called: %s", command->aliases);
    struct row *row = page_row(page);
    row_add(row, STYLE_QUIET, "Example: ");
    row_add(row, STYLE_COMMAND, "%s", command->example);
}

static void describe_expressions(size_t width, struct page *page) {
    static const char *const examples[][2] = {
        {"`dense/Relu:0`[0, :4] * 2", "tensors stand in backquotes; slices and broadcasting are NumPy's"},
        {"`loop/x:0[3]`", "the fourth execution of a tensor in a loop"},
        {"sum(isnan(`loss/Log`), axis=0)", "functions may have np. before them"},
        {"load(\"want.npy\") - `out`", "a file"},
        {"node =~ /conv\\d+/ and max > 100", "in a filter; see help filter add"},
        {"run > 5 and iteration == 0", "in a breakpoint's condition"},
    };
    page_say(page, STYLE_HEADING, "Expressions, for eval, inject, filters and conditions");
    for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
        struct row *row = page_row(page);
        row_add(row, STYLE_COMMAND, "  %s", examples[i][0]);
        add_wrapped(row, 36, width, examples[i][1], page);
    }
    SCOPED(text) names = {0};
    for (size_t i = 0; expr_function_name(i); i++) text_printf(&names, "%s ", expr_function_name(i));
    page_say(page, STYLE_HEADING, "Functions");
    add_wrapped(page_row(page), 2, width, text_string(&names), page);
}

static bool is_first_word(const char *word) {
    for (size_t i = 0; command_at(i); i++) {
        const char *name = command_at(i)->name, *space = strchr(name, ' ');
        if (space && bytes_is((struct bytes){name, (size_t)(space - name)}, word)) return true;
    }
    return false;
}

struct help_args {
    const char *topic;
};

static gdbg_status *help(struct shell *shell, const void *args, struct page *page) {
    const char *topic = ((const struct help_args *)args)->topic;
    if (topic && strcmp(topic, "expressions") == 0) {
        describe_expressions(shell->width, page);
    } else if (topic && !is_first_word(topic)) {
        const struct command *command = NULL;
        TRY(command_find(&topic, &command));
        describe(command, shell->width, page);
    } else {
        list_commands(shell, topic, page);
        page_say(page, STYLE_QUIET,
                 "`help COMMAND` shows its flags. `COMMAND > FILE` also writes the output to a file.");
    }
    return NULL;
}

const struct command help_commands[] = {
    {"help", "h ?", "List the commands, or explain one.", help,
     ARGS(help_args, {"TOPIC", ARG_COMMAND, 0, "A command, or expressions.", .optional = true}), "help run"},
    {0},
};
