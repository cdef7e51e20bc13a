// The one list of commands, and finding a command by its name.
#include "src/commands/command.h"

#include "base/suggest.h"
#include "src/commands/parse.h"
#include "src/commands/tables.h"

#define TABLES(...) \
    (const struct command *const[]) { __VA_ARGS__, NULL }

const struct command_group command_groups[] = {
    {"Running", TABLES(running_commands)},
    {"Browsing", TABLES(tensor_commands, graph_commands, source_commands)},
    {"Diagnosis", TABLES(hunting_commands, diagnosing_commands, checking_commands)},
    {"Profiling", TABLES(profiling_commands)},
    {"Charts", TABLES(chart_commands)},
    {"Filters", TABLES(filter_commands)},
    {"Stepping", TABLES(stepping_commands, position_commands)},
    {"Breakpoints", TABLES(breakpoint_commands)},
    {"Going back", TABLES(history_commands, comparing_commands)},
    {"State and threads", TABLES(state_commands)},
    {"General", TABLES(help_commands, general_commands)},
    {0},
};

const struct command *command_at(size_t index) {
    for (const struct command_group *group = command_groups; group->title; group++) {
        for (const struct command *const *table = group->tables; *table; table++) {
            for (const struct command *command = *table; command->name; command++) {
                if (index-- == 0) return command;
            }
        }
    }
    return NULL;
}

static struct bytes take_word(const char **text) {
    *text += strspn(*text, BLANKS);
    struct bytes word = {*text, strcspn(*text, BLANKS ">")};
    *text += word.size;
    return word;
}

static bool has_alias(const struct command *command, struct bytes word) {
    for (const char *aliases = command->aliases ? command->aliases : ""; *aliases;) {
        if (bytes_equal(take_word(&aliases), word)) return true;
    }
    return false;
}

// `info b`, like gdb, and `cfg set`, like tfdbg.
static struct bytes full_first_word(struct bytes word) {
    static const char *const short_forms[][2] = {{"i", "info"}, {"cfg", "config"}};
    for (size_t i = 0; i < ARRAY_SIZE(short_forms); i++) {
        if (bytes_is(word, short_forms[i][0])) return bytes_of(short_forms[i][1]);
    }
    return word;
}

static gdbg_status *no_such_command(struct bytes first, const struct text *second_words) {
    if (second_words->size)
        return INVALID("`%.*s` must be followed by one of: %s", BYTES_ARGS(first), second_words->data);
    struct suggestions near = {.wanted = first};
    for (size_t i = 0; command_at(i); i++) suggestions_offer(&near, command_at(i)->name);
    return suggestions_attach(&near, INVALID("there is no command '%.*s'; `help` lists them", BYTES_ARGS(first)));
}

gdbg_status *command_find(const char **line, const struct command **out) {
    const char *after_first = *line;
    struct bytes first = full_first_word(take_word(&after_first));
    const char *after_second = after_first;
    struct bytes second = take_word(&after_second);
    SCOPED(text) second_words = {0};
    const struct command *command = NULL, *abbreviated = NULL, *whole = NULL;
    size_t abbreviations = 0;
    for (size_t i = 0; (command = command_at(i)); i++) {
        const char *rest = command->name;
        bool same_first = bytes_equal(take_word(&rest), first);
        if ((same_first && !*rest) || has_alias(command, first)) whole = command;
        if (!same_first || !*rest) continue;
        text_printf(&second_words, "%s%s", second_words.size ? ", " : "", rest + 1);
        if (second.size && bytes_start_with(bytes_of(rest + 1), second)) {
            abbreviated = command;
            abbreviations++;
        }
    }
    *out = abbreviations == 1 ? abbreviated : whole;
    *line = abbreviations == 1 ? after_second : after_first;
    return *out && (abbreviations == 1 || !second_words.size || !second.size) ? NULL
                                                                              : no_such_command(first, &second_words);
}

const struct command_arg *command_find_flag(const struct command *command, struct bytes word) {
    for (const struct command_arg *arg = command->args; arg && arg->name; arg++) {
        if (!arg_is_positional(arg) && (bytes_is(word, arg->name) || (arg->brief && bytes_is(word, arg->brief))))
            return arg;
    }
    return NULL;
}

static void write_usage_of(const struct command_arg *arg, struct text *out) {
    if (arg_is_positional(arg)) {
        text_printf(out, arg->optional ? " [%s]" : " %s", arg->name);
        return;
    }
    text_printf(out, " [%s", arg->brief ? arg->brief : arg->name);
    if (arg->kind != ARG_FLAG) text_printf(out, " %s", arg->value_name);
    text_add(out, "]");
}

void command_write_usage(const struct command *command, struct text *out) {
    text_add(out, command->name);
    for (const struct command_arg *arg = command->args; arg && arg->name; arg++) write_usage_of(arg, out);
}
