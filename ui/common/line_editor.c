#include "ui/common/line_editor.h"

#include "base/file.h"
#include "base/user_folder.h"

#include <readline/history.h>
#include <readline/readline.h>

enum { HISTORY_LINES = 1000 };

// readline's callbacks take no context.
static struct {
    struct shell *shell;
    struct text history_path; // empty if there is nowhere to keep it
    struct completions completions;
    size_t word_start; // of readline's word, which may begin before ours
} editor;

static char *next_match(const char *word, int given) {
    static size_t next;
    if (given == 0) next = 0;
    const struct completions *completions = &editor.completions;
    if (next == completions->words.count) return NULL;
    SCOPED(text) match = {0};
    text_append(&match, word, completions->word_start - MIN(editor.word_start, completions->word_start));
    text_add(&match, completions->words.items[next++]);
    return match.failed ? NULL : STEAL(match.data);
}

static char **complete(const char *word, int start, int end) {
    completions_free(&editor.completions);
    AUTO_FREE char *line = memory_string((struct bytes){rl_line_buffer, (size_t)end});
    bool found = line && status_ok(shell_complete(editor.shell, line, &editor.completions));
    rl_attempted_completion_over = !found || !editor.completions.paths;
    if (!found || editor.completions.words.count == 0) return NULL;
    editor.word_start = (size_t)start;
    const char *first = editor.completions.words.items[0];
    rl_completion_suppress_append = strchr("(`", first[strlen(first) - 1]) != NULL;
    return rl_completion_matches(word, next_match);
}

void line_editor_open(struct shell *shell) {
    editor.shell = shell;
    rl_readline_name = "gdbg";
    rl_catch_signals = rl_catch_sigwinch = rl_change_environment = 0;
    rl_completer_word_break_characters = " \t>";
    rl_attempted_completion_function = complete;
    rl_bind_keyseq("\033[A", rl_history_search_backward);
    rl_bind_keyseq("\033[B", rl_history_search_forward);
    using_history();
    stifle_history(HISTORY_LINES);
    if (status_ok(user_file_path(USER_STATE, "history", &editor.history_path)))
        read_history(editor.history_path.data);
    else
        text_free(&editor.history_path);
}

// The history is a convenience, so a file that cannot be written is passed over in silence.
void line_editor_remember(const char *line) {
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (!line[strspn(line, " \t")] || (last && strcmp(last->line, line) == 0)) return;
    add_history(line);
    const char *path = editor.history_path.data;
    if (!path || !status_ok(user_folder_create(USER_STATE))) return;
    if (path_exists(path))
        append_history(1, path);
    else
        write_history(path);
}

void line_editor_close(void) {
    if (editor.history_path.data) history_truncate_file(editor.history_path.data, HISTORY_LINES);
    text_free(&editor.history_path);
    completions_free(&editor.completions);
    clear_history();
    editor.shell = NULL;
}
