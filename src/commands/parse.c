// Turns a command line into a command and its arguments.
#include "src/commands/parse.h"

#include "src/commands/command.h"

#include "base/number.h"
#include "base/suggest.h"
#include "base/user_folder.h"

#include <ctype.h>

static const char *skip_space(const char *text) { return text + strspn(text, BLANKS); }

size_t word_length(const char *text) {
    int depth = 0;
    const char *at = text;
    for (; *at && (depth > 0 || !strchr(BLANKS ">", *at)); at++) {
        const char *close = strchr("\"'`", *at) ? strchr(at + 1, *at) : NULL;
        size_t letters = *at == '<' ? strspn(at + 1, "abcdefghijklmnopqrstuvwxyz") : 0;
        if (close)
            at = close;
        else if (letters && at[letters + 1] == '>') // as in the function __inference_<lambda>_12
            at += letters + 1;
        else if (*at == '\\' && at[1])
            at++;
        else if (strchr("[(", *at) && strpbrk(at, "])"))
            depth++;
        else if (strchr("])", *at) && depth > 0)
            depth--;
    }
    return (size_t)(at - text);
}

static struct bytes unquoted(struct bytes word) {
    bool quoted = word.size >= 2 && strchr("\"'", word.data[0]) &&
                  memchr(word.data + 1, word.data[0], word.size - 1) == word.data + word.size - 1;
    return quoted ? (struct bytes){word.data + 1, word.size - 2} : word;
}

// An interval such as >100 is a word too, where a value is due.
static struct bytes take_word(const char **cursor) {
    size_t lead = strspn(*cursor, ">");
    struct bytes word = {*cursor, lead + word_length(*cursor + lead)};
    *cursor = skip_space(word.data + word.size);
    return word;
}

// Takes words up to the end of the line or, if `command` is given, up to one of its flags.
static struct bytes take_rest(const char **cursor, const struct command *command) {
    struct bytes rest = {*cursor, 0};
    while (**cursor) {
        const char *next = *cursor;
        struct bytes word = take_word(&next);
        if (command && rest.size && word.data[0] == '-' && word.data[-1] == ' ' && command_find_flag(command, word))
            break;
        rest.size = (size_t)(word.data + word.size - rest.data);
        *cursor = next;
    }
    return rest;
}

struct command_parser {
    struct invocation *invocation;
    const struct filters *filters;
    const char *cursor;
    const struct command_arg *positional; // the next to fill, or the list's end
};

static gdbg_status *parse_choice(const char *choices, const char *word, int *out) {
    const char *choice = choices;
    for (int index = 0; *choice; index++) {
        size_t size = strcspn(choice, "|");
        if (bytes_is((struct bytes){choice, size}, word)) {
            *out = index;
            return NULL;
        }
        choice += size + (choice[size] != '\0');
    }
    return INVALID("'%s' is not one of %s", word, choices);
}

static gdbg_status *parse_regex(struct invocation *invocation, const char *word, const struct regex **out) {
    AUTO(regex) regex = NULL;
    TRY(regex_compile(bytes_of(word), REGEX_FROM_START, &regex));
    TRY(VEC_PUSH(&invocation->regexes, regex));
    *out = STEAL(regex);
    return NULL;
}

static gdbg_status *parse_path(struct arena *arena, const char *word, const char **out) {
    SCOPED(text) path = {0};
    TRY(user_expand_path(word, &path));
    return ALLOCATED(*out = arena_string(arena, text_bytes(&path)));
}

static gdbg_status *store(struct command_parser *parser, const struct command_arg *arg, struct bytes text) {
    struct invocation *invocation = parser->invocation;
    void *field = (char *)invocation->args + arg->offset;
    const char *word = arena_string(&invocation->arena, arg->kind == ARG_VALUE ? text : unquoted(text));
    TRY(ALLOCATED(word));
    switch (arg->kind) {
    case ARG_NUMBER: return number_parse_int(word, arg->least, INT64_MAX, field);
    case ARG_CHOICE: return parse_choice(arg->choices, word, field);
    case ARG_REGEX: return parse_regex(invocation, word, field);
    case ARG_FILTER: return filters_find(parser->filters, word, field);
    case ARG_OUTPUT:
    case ARG_PATH: return parse_path(&invocation->arena, word, field);
    default: *(const char **)field = word; return NULL;
    }
}

static gdbg_status *take_value(struct command_parser *parser, const struct command_arg *arg) {
    const struct command *command = parser->invocation->command;
    if (!*parser->cursor) return INVALID("%s needs a value", arg->brief ? arg->brief : arg->name);
    enum arg_kind kind = arg_kind_at(arg, parser->cursor);
    struct bytes text = kind < ARG_EXPRESSION ? take_word(&parser->cursor)
                                              : take_rest(&parser->cursor, kind == ARG_EXPRESSION ? command : NULL);
    return status_prefix(store(parser, arg, text), "%s", arg->brief ? arg->brief : arg->name);
}

static void find_positional(struct command_parser *parser, const struct command_arg *from) {
    while (from->name && !arg_is_positional(from)) from++;
    parser->positional = from;
}

static gdbg_status *unexpected(const struct command *command, struct bytes word) {
    if (word.data[0] != '-') return INVALID("'%.*s' is one word too many", BYTES_ARGS(word));
    struct suggestions near = {.wanted = word};
    for (const struct command_arg *arg = command->args; arg && arg->name; arg++) suggestions_offer(&near, arg->name);
    return suggestions_attach(&near, INVALID("there is no flag %.*s", BYTES_ARGS(word)));
}

static gdbg_status *take_argument(struct command_parser *parser) {
    const struct command *command = parser->invocation->command;
    struct bytes word = {parser->cursor, word_length(parser->cursor)};
    const char *equals = word.data[0] == '-' ? memchr(word.data, '=', word.size) : NULL;
    const struct command_arg *flag =
        command_find_flag(command, equals ? (struct bytes){word.data, (size_t)(equals - word.data)} : word);
    if (flag && !(equals && flag->kind == ARG_FLAG)) {
        parser->cursor = equals ? equals + 1 : skip_space(word.data + word.size);
        if (flag->kind != ARG_FLAG) return take_value(parser, flag);
        *(bool *)((char *)parser->invocation->args + flag->offset) = true;
        return NULL;
    }
    const struct command_arg *arg = parser->positional;
    bool looks_like_flag = word.data[0] == '-' && !isdigit((unsigned char)word.data[1]);
    if (!arg->name || (looks_like_flag && arg_kind_at(arg, word.data) < ARG_EXPRESSION))
        return unexpected(command, word);
    find_positional(parser, arg + 1);
    return take_value(parser, arg);
}

static gdbg_status *take_redirection(struct command_parser *parser) {
    parser->cursor = skip_space(parser->cursor + 1);
    if (!*parser->cursor || *parser->cursor == '>')
        return INVALID("> must be followed by one file's name; it cannot append");
    const char *word = arena_string(&parser->invocation->arena, unquoted(take_rest(&parser->cursor, NULL)));
    TRY(ALLOCATED(word));
    return parse_path(&parser->invocation->arena, word, &parser->invocation->redirection);
}

static gdbg_status *parse_arguments(struct command_parser *parser) {
    static const struct command_arg none = {0};
    struct invocation *invocation = parser->invocation;
    const struct command_arg *args = invocation->command->args ? invocation->command->args : &none;
    TRY(ALLOCATED(invocation->args = arena_zeroed(&invocation->arena, 1, invocation->command->args_size)));
    for (const struct command_arg *arg = args; arg->name; arg++) {
        if (arg->kind == ARG_NUMBER) *(int64_t *)((char *)invocation->args + arg->offset) = arg->fallback;
    }
    find_positional(parser, args);
    while (*parser->cursor) TRY(*parser->cursor == '>' ? take_redirection(parser) : take_argument(parser));
    const struct command_arg *missing = parser->positional;
    return missing->name && !missing->optional ? INVALID("%s is missing", missing->name) : NULL;
}

gdbg_status *invocation_parse(const char *line, const struct filters *filters, struct invocation *out) {
    TRY(command_find(&line, &out->command));
    struct command_parser parser = {out, filters, skip_space(line)};
    gdbg_status *error = status_prefix(parse_arguments(&parser), "%s", out->command->name);
    if (!error || error->details[STATUS_SUGGESTIONS]) return error;
    SCOPED(text) usage = {0};
    command_write_usage(out->command, &usage);
    return status_append(error, "\nusage: %s", text_string(&usage));
}

void invocation_free(struct invocation *invocation) {
    for (size_t i = 0; i < invocation->regexes.count; i++) regex_free(invocation->regexes.items[i]);
    free(invocation->regexes.items);
    arena_free(&invocation->arena);
}
