#include "ui/curses/prompt.h"

#include "ui/common/line_editor.h"

#include <readline/readline.h>

#define LISTS_AT_ONCE "show-all-if-ambiguous"

// What has to be changed in readline, which a program that hosts gdbg may be using too.
struct hooks {
    FILE *output;
    rl_getc_func_t *read;
    rl_hook_func_t *has_input;
    rl_voidfunc_t *redisplay, *restore_terminal;
    rl_vintfunc_t *prepare_terminal;
    rl_compdisp_func_t *list;
    bool lists_at_once;
};

// readline's callbacks take no context.
static struct {
    struct hooks earlier;
    FILE *nowhere;
    void (*offer)(void *context, char *const *words, size_t count);
    void *context;
    bool editing;
    char *entered;
} prompt;

static struct hooks swap_hooks(struct hooks hooks) {
    struct hooks earlier = {rl_outstream,
                            rl_getc_function,
                            rl_input_available_hook,
                            rl_redisplay_function,
                            rl_deprep_term_function,
                            rl_prep_term_function,
                            rl_completion_display_matches_hook,
                            strcmp(rl_variable_value(LISTS_AT_ONCE), "on") == 0};
    rl_outstream = hooks.output;
    rl_getc_function = hooks.read;
    rl_input_available_hook = hooks.has_input;
    rl_redisplay_function = hooks.redisplay;
    rl_deprep_term_function = hooks.restore_terminal;
    rl_prep_term_function = hooks.prepare_terminal;
    rl_completion_display_matches_hook = hooks.list;
    rl_variable_bind(LISTS_AT_ONCE, hooks.lists_at_once ? "on" : "off");
    return earlier;
}

// An editing command that asks for more keys than it was given is aborted.
static int read_nothing(FILE *stream) {
    (void)stream;
    return ABORT_CHAR;
}

static int has_no_input(void) { return 0; }

static void draw_nothing(void) {}

// The first of `matches` is what they have in common.
static void list_matches(char **matches, int count, int longest) {
    (void)longest;
    prompt.offer(prompt.context, matches + 1, (size_t)count);
}

void prompt_open(struct shell *shell, void (*offer)(void *context, char *const *words, size_t count), void *context) {
    prompt.offer = offer;
    prompt.context = context;
    prompt.nowhere = fopen("/dev/null", "we");
    line_editor_open(shell);
    rl_initialize(); // with its own hooks, or it would know nothing of the terminal when it gets them back
    prompt.earlier = swap_hooks(
        (struct hooks){prompt.nowhere, read_nothing, has_no_input, draw_nothing, NULL, NULL, list_matches, true});
}

void prompt_close(void) {
    prompt_abandon();
    line_editor_close();
    swap_hooks(prompt.earlier);
    if (prompt.nowhere) fclose(STEAL(prompt.nowhere));
}

static void take_line(char *line) {
    prompt.editing = false;
    prompt.entered = line;
    rl_callback_handler_remove();
}

void prompt_begin(const char *label) {
    prompt_abandon();
    prompt.editing = true;
    rl_callback_handler_install(label, take_line);
}

enum prompt_state prompt_type(const char *bytes) {
    for (const char *byte = bytes; *byte; byte++) rl_stuff_char((unsigned char)*byte);
    if (*bytes) rl_callback_read_char();
    return prompt.editing ? PROMPT_EDITING : prompt.entered ? PROMPT_ENTERED : PROMPT_ABANDONED;
}

void prompt_abandon(void) {
    free(STEAL(prompt.entered));
    if (!prompt.editing) return;
    rl_callback_sigcleanup();
    rl_free_line_state();
    take_line(NULL);
}

const char *prompt_line(void) { return prompt.editing ? rl_line_buffer : prompt.entered ? prompt.entered : ""; }

struct area prompt_draw(struct canvas *canvas, struct area line) {
    SCOPED(row) row = {0};
    row_add(&row, STYLE_COMMAND, "%s", rl_display_prompt ? rl_display_prompt : "");
    row_add(&row, STYLE_PLAIN, "%.*s", rl_point, rl_line_buffer);
    size_t caret = row_width(&row), room = MAX(line.columns, 3) - 2, hidden = caret - MIN(room, caret);
    row_add(&row, STYLE_PLAIN, "%s", rl_line_buffer + rl_point);
    canvas_row(canvas, line, &row, (struct look){.begin = row_offset_of(&row, 0, hidden)});
    area_cut_left(&line, caret - hidden);
    return line;
}
