// Writes the reference that ends docs/commands.md, from the tables that drive the parser and `help`.
#include "src/commands/command.h"
#include "src/debugger/config.h"
#include "tools/generated_page.h"
#include "ui/program/arguments.h"

// A bar would end the cell.
static void add_cell(struct text *out, const char *text) {
    for (; *text; text++) text_printf(out, *text == '|' ? "\\%c" : "%c", *text);
}

static void write_arg(const struct command_arg *arg, struct text *out) {
    text_add(out, "| `");
    if (arg->brief) text_printf(out, "%s`, `", arg->brief);
    text_printf(out, "%s%s%s` | ", arg->name, arg->value_name ? " " : "", arg->value_name ? arg->value_name : "");
    add_cell(out, arg->help);
    if (arg->choices) {
        text_add(out, " One of ");
        add_cell(out, arg->choices);
        text_add(out, ".");
    }
    text_add(out, " |\n");
}

static void write_command(const struct command *command, struct text *out) {
    text_printf(out, "\n### %s\n\n    ", command->name);
    command_write_usage(command, out);
    text_printf(out, "\n\n%s", command->summary);
    if (command->details) text_printf(out, " %s", command->details);
    if (command->aliases) text_printf(out, " Also called: `%s`.", command->aliases);
    text_printf(out, " Example: `` %s ``\n", command->example);
    if (command->args) text_add(out, "\n| argument | meaning |\n| --- | --- |\n");
    for (const struct command_arg *arg = command->args; arg && arg->name; arg++) write_arg(arg, out);
}

static gdbg_status *write_command_line(struct text *out) {
    AUTO_FREE char *help = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&help, &size);
    TRY(ALLOCATED(stream));
    arguments_print_help(stream);
    fclose(stream);
    text_printf(out, "\n## The command line\n\n```\n%s```\n", help);
    return NULL;
}

static gdbg_status *write_reference(struct text *out) {
    TRY(write_command_line(out));
    for (const struct command_group *group = command_groups; group->title; group++) {
        text_printf(out, "\n## %s\n", group->title);
        for (const struct command *const *table = group->tables; *table; table++) {
            for (const struct command *command = *table; command->name; command++) write_command(command, out);
        }
    }
    text_add(out, "\n## Settings\n\n| key | default | meaning |\n| --- | --- | --- |\n");
    for (const struct setting_def *def = setting_defs; def < setting_defs + SETTING_COUNT; def++) {
        text_printf(out, "| `%s` | ", def->key);
        if (def->is_switch)
            text_add(out, def->fallback ? "on" : "off");
        else
            text_printf(out, "%lld", (long long)def->fallback);
        text_printf(out, " | %s |\n", def->help);
    }
    return NULL;
}

int main(int argc, char **argv) {
    return generated_page_main(argc, argv, "write_commands_doc", "docs/commands.md", write_reference);
}
