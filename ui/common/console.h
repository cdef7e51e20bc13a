// Pages and notices as lines on standard output and standard error: all of `--batch`, and the output side of readline.
#pragma once

#include "base/notifier.h"
#include "src/commands/shell.h"
#include "ui/common/message_log.h"

// A front end that has taken the screen. It finds notices and output in the message log.
struct full_screen {
    void (*progress)(void *context, const char *line); // NULL while there is none
    void *context;
};

struct console {
    bool json;
    bool progress_shown;
    bool output_failed; // standard output is closed or full
    bool lost_text;     // a page or a command, for want of memory or of room for the transcript
    bool among_threads; // another thread may get a signal, or set the flags, so a wait has to look at them
    atomic_bool *interrupt;
    const atomic_int *termination; // nonzero once a signal has asked the program to end
    struct text unread;            // commands from a pipe that the conversation ended before
    FILE *transcript;              // gets the text of each page, or is NULL
    struct message_log messages;
    struct full_screen full_screen;
};

void console_free(struct console *console);
MUST_USE gdbg_status *console_open_transcript(struct console *console, const char *path);

struct notifier console_notifier(struct console *console);
struct page_sink console_sink(struct console *console);

// Writes one row and a newline, in colour if the stream is a terminal and NO_COLOR is not set.
void console_write_row(const struct row *row, FILE *stream);
// Shows a page as a sink does.
void console_show(struct console *console, const struct page *page, bool failed);
void console_show_error(struct console *console, const gdbg_status *error);

// 0 if standard output is not a terminal.
struct screen_size {
    size_t rows, columns;
};
struct screen_size console_size(void);
// What standard output can show.
struct screen console_screen(void);
