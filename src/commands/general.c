// Commands about gdbg itself.
#include "src/commands/tables.h"

#include <inttypes.h>

struct word_args {
    const char *first, *second;
};

static gdbg_status *config_show(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    json_open(page_json(page), "config", '{');
    for (int i = 0; i < SETTING_COUNT; i++) {
        const struct setting_def *def = &setting_defs[i];
        int64_t value = shell->debugger->config.values[i];
        struct row *row = page_row(page);
        row_add(row, STYLE_NAME, "%-23s", def->key);
        if (def->is_switch) {
            json_bool(page_json(page), def->key, value);
            row_add(row, STYLE_PLAIN, "%s", value ? "on" : "off");
        } else {
            json_int(page_json(page), def->key, value);
            row_add(row, STYLE_PLAIN, "%" PRId64, value);
        }
        row_pad(row, 30);
        row_add_prose(row, STYLE_QUIET, bytes_of(def->help));
    }
    json_close(page_json(page), '}');
    return NULL;
}

static gdbg_status *config_change(struct shell *shell, const void *parsed, struct page *page) {
    const struct word_args *args = parsed;
    TRY(config_set(&shell->debugger->config, args->first, args->second));
    return config_show(shell, NULL, page);
}

static gdbg_status *mouse(struct shell *shell, const void *parsed, struct page *page) {
    const struct word_args *args = parsed;
    struct config *config = &shell->debugger->config;
    if (args->first) TRY(config_set(config, setting_defs[SETTING_MOUSE_MODE].key, args->first));
    json_bool(page_json(page), "mouse_mode", config->values[SETTING_MOUSE_MODE]);
    page_say(page, STYLE_PLAIN, "%s",
             config->values[SETTING_MOUSE_MODE] ? "The mouse is on: it follows links and scrolls."
                                                : "The mouse is off, so the terminal can select text.");
    return NULL;
}

static gdbg_status *version(struct shell *shell, const void *args, struct page *page) {
    (void)shell, (void)args;
    json_text(page_json(page), "version", GDBG_VERSION);
    page_say(page, STYLE_PLAIN, "gdbg " GDBG_VERSION);
    return NULL;
}

static gdbg_status *back(struct shell *shell, const void *args, struct page *page) {
    (void)args, (void)page;
    if (shell->sink.navigate) return shell->sink.navigate(shell->sink.context, -1);
    if (shell->visiting < 2) return status_new(GDBG_OUT_OF_RANGE, "there is no earlier page");
    shell->revisited = shell->visited.items[--shell->visiting - 1];
    return NULL;
}

static gdbg_status *forward(struct shell *shell, const void *args, struct page *page) {
    (void)args, (void)page;
    if (shell->sink.navigate) return shell->sink.navigate(shell->sink.context, 1);
    if (shell->visiting == shell->visited.count) return status_new(GDBG_OUT_OF_RANGE, "there is no later page");
    shell->revisited = shell->visited.items[shell->visiting++];
    return NULL;
}

static gdbg_status *source(struct shell *shell, const void *args, struct page *page) {
    (void)page;
    return shell_source(shell, ((const struct word_args *)args)->first);
}

static gdbg_status *quit(struct shell *shell, const void *args, struct page *page) {
    (void)args, (void)page;
    shell->done = true;
    return NULL;
}

const struct command general_commands[] = {
    {"config show", "config", "Show the settings.", config_show, NO_ARGS, "config show"},
    {"config set", NULL, "Change a setting, now and for later sessions.", config_change,
     ARGS(word_args, {"KEY", ARG_SETTING, offsetof(struct word_args, first), "See `config show`."},
          {"VALUE", ARG_WORD, offsetof(struct word_args, second), "A number, or on or off."}),
     "config set graph_recursion_depth 5", "Settings are kept in ~/.config/gdbg/config.json."},
    {"mouse", "m", "Show or set whether the full-screen interface takes the mouse.", mouse,
     ARGS(word_args, {"STATE", ARG_WORD, offsetof(struct word_args, first), "on or off.", .optional = true}),
     "mouse on"},
    {"version", "ver", "Show gdbg's version.", version, NO_ARGS, "version"},
    {"back", "prev", "Show the page before this one again.", back, NO_ARGS, "back", .repeats = true, .navigates = true},
    {"forward", NULL, "Undo a `back`.", forward, NO_ARGS, "forward", .repeats = true, .navigates = true},
    {"source", NULL, "Execute the commands in a file.", source,
     ARGS(word_args,
          {"FILE", ARG_PATH, offsetof(struct word_args, first), "One command a line; # starts a comment line."}),
     "source commands.gdbg", .navigates = true},
    {"quit", "q", "Leave gdbg. Dumps are removed unless they are kept.", quit, NO_ARGS, "quit"},
    {0},
};
