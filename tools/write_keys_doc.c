// Writes the keys that end docs/curses.md, from the table that drives the front end.
#include "tools/generated_page.h"
#include "ui/curses/keys.h"

static void write_binding(const struct key_binding *binding, struct text *out) {
    text_add(out, "| `");
    for (const char *at = binding->keys; *at; at++) {
        if (*at == ' ')
            text_add(out, "` `");
        else
            text_append(out, at, 1);
    }
    text_printf(out, "` | %s |", binding->help);
    if (binding->command) text_printf(out, " `%s`", binding->command);
    text_add(out, " |\n");
}

static gdbg_status *write_keys(struct text *out) {
    for (enum key_group group = KEYS_GENERAL; group < KEY_GROUP_COUNT; group++) {
        text_printf(out, "\n### %s\n\n| key | action | command |\n| --- | --- | --- |\n", key_group_titles[group]);
        for (const struct key_binding *binding = bindings; binding < bindings + REQUEST_COUNT; binding++) {
            if (binding->group == group) write_binding(binding, out);
        }
    }
    return NULL;
}

int main(int argc, char **argv) {
    return generated_page_main(argc, argv, "write_keys_doc", "docs/curses.md", write_keys);
}
