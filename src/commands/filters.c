// Commands that define and list tensor filters.
#include "src/commands/tables.h"

struct add_args {
    const char *name, *expression;
};

static gdbg_status *filter_add(struct shell *shell, const void *parsed, struct page *page) {
    const struct add_args *args = parsed;
    TRY(filters_add(&shell->debugger->filters, bytes_of(args->name), args->expression));
    if (debugger_is_live(shell->debugger))
        page_say(page, STYLE_PLAIN,
                 "Defined. `lt -f %s` lists what passes it, and `run -f %s` runs until something does.", args->name,
                 args->name);
    else
        page_say(page, STYLE_PLAIN, "Defined. `lt -f %s` lists what passes it.", args->name);
    return NULL;
}

static gdbg_status *filter_list(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    struct json *json = page_json(page);
    json_open(json, "filters", '[');
    const struct filter *filter = NULL;
    for (size_t i = 0; (filter = filters_at(&shell->debugger->filters, i)); i++) {
        json_open(json, NULL, '{');
        json_text(json, "name", filter->name);
        json_text(json, filter->expr ? "expression" : "meaning", filter->definition);
        json_close(json, '}');
        struct row *row = page_row(page);
        row_add(row, STYLE_COMMAND, "%s", filter->name);
        row_link(row, "lt -f %s", filter->name);
        row_pad(row, 16);
        row_add(row, filter->expr ? STYLE_PLAIN : STYLE_QUIET, "%s", filter->definition);
    }
    json_close(json, ']');
    return NULL;
}

const struct command filter_commands[] = {
    {"filter add", NULL, "Define a filter, for `lt -f` and `run -f`.", filter_add,
     ARGS(add_args, {"NAME", ARG_WORD, offsetof(struct add_args, name), "Letters, digits and _."},
          {"EXPR", ARG_EXPRESSION, offsetof(struct add_args, expression), "A test of one tensor."}),
     "filter add hot node =~ /hidden/ and max > 100",
     "The expression sees the tensor's name, node, op, device, dtype, shape and size; its counts nan, inf and zeros; "
     "min, max, mean and std of "
     "its finite elements; and its value."},
    {"filter list", NULL, "List the filters.", filter_list, NO_ARGS, "filter list"},
    {0},
};
