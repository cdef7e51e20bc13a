#include "ui/readline/readline.h"

#include "ui/common/line_editor.h"
#include "ui/readline/input.h"
#include "ui/readline/pager.h"

#include <readline/readline.h>
#include <signal.h>
#include <unistd.h>

static bool goes_on(const struct shell *shell, const struct console *console) {
    return !shell_is_done(shell) && !*console->termination && !console->output_failed;
}

// From a pipe

static void execute_whole_lines(struct shell *shell, struct console *console) {
    struct text *unread = &console->unread;
    size_t used = 0;
    for (size_t end = 0; end < unread->size && goes_on(shell, console); end++) {
        if (unread->data[end] != '\n' && unread->data[end] != '\r') continue;
        unread->data[end] = '\0';
        shell_execute(shell, unread->data + used);
        used = end + 1;
    }
    if (used) memmove(unread->data, unread->data + used, unread->size - used);
    text_truncate(unread, unread->size - used);
}

static void read_from_pipe(struct shell *shell, struct console *console) {
    execute_whole_lines(shell, console);
    for (bool ended = false; !ended && goes_on(shell, console) && !console->unread.failed;) {
        if (!input_wait(console)) {
            shell_execute(shell, ""); // lets it see the interrupt
            continue;
        }
        char block[4096];
        ssize_t size = read(STDIN_FILENO, block, sizeof block);
        ended = size <= 0;
        text_append(&console->unread, ended ? "\n" : block, ended ? 1 : (size_t)size);
        if (ended || memchr(block, '\n', (size_t)size) || memchr(block, '\r', (size_t)size))
            execute_whole_lines(shell, console);
    }
    console->lost_text |= console->unread.failed;
}

// From a terminal

struct conversation {
    struct shell *shell;
    struct console *console;
};

static void show_paged(void *context, struct page *page, bool failed) {
    const struct conversation *conversation = context;
    struct screen_size screen = console_size();
    bool pages = !failed && !conversation->console->json && screen.rows > 2 && screen.columns > 1 &&
                 shell_wants_pager(conversation->shell);
    if (pages)
        pager_show(conversation->console, page, screen);
    else
        console_show(conversation->console, page, failed);
}

// readline's callback takes no context.
static struct {
    bool complete;
    char *line; // NULL at the end of input
} typed;

static void take_line(char *line) {
    typed.complete = true;
    typed.line = line;
    rl_callback_handler_remove();
}

static void note_signal(int number) { (void)number; } // it only has to wake input_wait

static void drop_line(void) {
    rl_free_line_state();
    rl_callback_sigcleanup();
    rl_replace_line("", 0);
    rl_crlf();
    rl_on_new_line();
    rl_redisplay();
}

// After a new window size, or Ctrl-Z and `fg`, for which the shell has put the terminal back in its own mode.
static void refresh_terminal(void) {
    rl_deprep_terminal();
    rl_prep_terminal(1);
    rl_resize_terminal();
}

// NULL at the end of input, or of the program.
static char *read_line(const char *prompt, const struct console *console) {
    typed.complete = false;
    rl_callback_handler_install(prompt, take_line);
    while (!typed.complete && !*console->termination) {
        if (input_wait(console))
            rl_callback_read_char();
        else if (atomic_exchange(console->interrupt, false))
            drop_line();
        else
            refresh_terminal();
    }
    if (!typed.complete) rl_callback_handler_remove();
    if (!typed.line) fputs("\n", stderr);
    return STEAL(typed.line);
}

static char *read_command(const struct shell *shell, const struct console *console) {
    SCOPED(text) prompt = {0};
    SCOPED(text) position = {0};
    shell_describe_position(shell, &position);
    text_printf(&prompt, position.size ? "gdbg (%s)> " : "gdbg%s> ", text_string(&position));
    return read_line(text_string(&prompt), console);
}

// The end of input is a yes, so that a terminal that has gone away ends the program.
static bool means_to_quit(const struct shell *shell, const struct console *console) {
    SCOPED(text) question = {0};
    if (*console->termination || !shell_has_much_to_lose(shell, &question)) return true;
    text_add(&question, " Quit anyway? (y or n) ");
    AUTO_FREE char *answer = read_line(text_string(&question), console);
    const char *word = answer ? answer + strspn(answer, " ") : "y";
    return *word && strchr("yYq", *word);
}

static void read_from_terminal(struct shell *shell, struct console *console) {
    struct conversation conversation = {shell, console};
    struct sigaction waking = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, on_resize, on_continue;
    sigaction(SIGWINCH, &waking, &on_resize);
    sigaction(SIGCONT, &waking, &on_continue);
    if (console->json || !isatty(STDOUT_FILENO)) rl_outstream = stderr;
    shell_set_interactive(shell, (struct page_sink){show_paged, &conversation});
    line_editor_open(shell);
    if (!console->json && shell_is_fresh(shell)) shell_greet(shell);
    while (goes_on(shell, console)) {
        AUTO_FREE char *line = read_command(shell, console);
        if (!line && means_to_quit(shell, console)) break;
        if (!line) continue;
        line_editor_remember(line);
        shell_set_width(shell, console_size().columns);
        shell_execute(shell, line);
        if (shell_is_done(shell) && !means_to_quit(shell, console)) shell_stay(shell);
    }
    line_editor_close();
    sigaction(SIGWINCH, &on_resize, NULL);
    sigaction(SIGCONT, &on_continue, NULL);
}

void readline_interact(struct shell *shell, struct console *console) {
    if (isatty(STDIN_FILENO))
        read_from_terminal(shell, console);
    else
        read_from_pipe(shell, console);
}
