// Prints gdbg(1), from the tables that drive the parser and `help`.
#include "src/commands/command.h"
#include "src/debugger/config.h"
#include "ui/program/arguments.h"

// What is in backquotes becomes bold, unless the text is `literal`.
static void put_roff(const char *text, bool literal) {
    bool bold = false;
    fputs("\\&", stdout); // so that a line cannot start with a request
    for (; *text; text++) {
        static const char special[] = "\\-'`^~|";
        static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga", "\\(ha", "\\(ti", "|\\:"};
        const char *found = strchr(special, *text);
        if (*text == '`' && !literal)
            fputs((bold = !bold) ? "\\fB" : "\\fR", stdout);
        else if (found)
            fputs(escapes[found - special], stdout);
        else
            putchar(*text);
    }
    puts(bold ? "\\fR" : "");
}

static void put_prose(const char *text) { put_roff(text, false); }

// Starts an entry of a list, which its description follows.
PRINTF_LIKE(1) static void put_term(const char *format, ...) {
    SCOPED(text) term = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&term, format, arguments);
    va_end(arguments);
    fputs(".TP\n\\fB", stdout);
    put_roff(text_string(&term), true);
    puts(".ft R");
}

static void put_command_line(void) {
    puts(".SH SYNOPSIS");
    for (const struct action_def *action = NULL; (action = arguments_next_action(action));) {
        put_term("gdbg %s %s", action->name, action->operand);
        put_prose(action->help);
    }
    puts(".SH DESCRIPTION");
    put_prose("gdbg opens a TensorFlow model, with no Python or TensorFlow, runs it on its own runtime, and lets you "
              "browse, filter and step through every tensor, backwards too.");
    put_prose(
        "MODEL is an ONNX file, GraphDef, MetaGraphDef, checkpoint, SavedModel, Keras file, capture or TensorBoard "
        "events file. In its place, why, run and check take [--capture DIR] SCRIPT.py [ARGS], and record its "
        "training.");
    puts(".SH OPTIONS");
    for (const struct flag_def *flag = NULL; (flag = arguments_next_flag(flag));) {
        put_term("%s%s %s", flag_dashes(flag), flag->name, flag->value ? flag->value : "");
        put_prose(flag->help);
    }
}

static void put_command(const struct command *command) {
    SCOPED(text) usage = {0};
    command_write_usage(command, &usage);
    put_term("%s", text_string(&usage));
    put_prose(command->summary);
    if (command->details) put_prose(command->details);
    if (command->aliases) {
        puts("Also called:");
        put_prose(command->aliases);
    }
    puts(".br\nExample:");
    put_roff(command->example, true);
    puts(".RS");
    for (const struct command_arg *arg = command->args; arg && arg->name; arg++) {
        put_term("%s%s%s %s", arg->brief ? arg->brief : "", arg->brief ? ", " : "", arg->name,
                 arg->value_name ? arg->value_name : "");
        put_prose(arg->help);
        if (!arg->choices) continue;
        puts("One of:");
        put_prose(arg->choices);
    }
    puts(".RE");
}

static void put_commands(void) {
    puts(".SH COMMANDS");
    put_prose("These can be typed at the prompt, or given with `-ex` and `-x`.");
    for (const struct command_group *group = command_groups; group->title; group++) {
        printf(".SS %s\n", group->title);
        for (const struct command *const *table = group->tables; *table; table++) {
            for (const struct command *command = *table; command->name; command++) put_command(command);
        }
    }
    puts(".SH SETTINGS");
    for (const struct setting_def *def = setting_defs; def < setting_defs + SETTING_COUNT; def++) {
        put_term("%s", def->key);
        put_prose(def->help);
    }
}

static const struct {
    const char *section, *term, *meaning;
} closing_lists[] = {
    {"EXIT STATUS", "0", "Success."},
    {NULL, "1", "`gdbg why` found a NaN or Inf, or `gdbg diff` a difference."},
    {NULL, "2", "Bad usage, a bad command or an unreadable input."},
    {NULL, "3", "A run failed or deadlocked."},
    {NULL, "130", "Interrupted."},
    {"ENVIRONMENT", "TMPDIR", "Where dumps go without `--dump-root`."},
    {NULL, "NO_COLOR", "Turns colour off."},
    {NULL, "GDBG_CUDA_PLUGIN", "The plug-in that drives GPUs, in place of the installed one."},
    {"FILES", "~/.config/gdbg/config.json", "Settings. XDG_CONFIG_HOME moves it."},
    {NULL, "~/.local/state/gdbg/history", "The commands that were typed. XDG_STATE_HOME moves it."},
    {"SEE ALSO", "share/doc/gdbg/", "Under the prefix that gdbg is installed in: the manual, and examples."},
    {NULL, "<gdbg/gdbg.h>", "The library, which puts this debugger round a C program's own session."},
};

int main(void) {
    puts(".TH GDBG 1 \"\" \"gdbg " GDBG_VERSION "\"\n.nh\n.ad l\n.SH NAME\ngdbg \\- gdb for computation graphs");
    put_command_line();
    put_commands();
    for (size_t i = 0; i < ARRAY_SIZE(closing_lists); i++) {
        if (closing_lists[i].section) printf(".SH %s\n", closing_lists[i].section);
        put_term("%s", closing_lists[i].term);
        put_prose(closing_lists[i].meaning);
    }
    return fflush(stdout) != 0;
}
