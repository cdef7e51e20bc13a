#include "ui/common/console.h"

#include "src/page/error.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const char *const style_codes[STYLE_COUNT] = {
    [STYLE_HEADING] = "1",  [STYLE_QUIET] = "2",      [STYLE_NAME] = "36",
    [STYLE_OP] = "35",      [STYLE_COMMAND] = "1;34", [STYLE_GOOD] = "32",
    [STYLE_WARNING] = "33", [STYLE_BAD] = "1;31",     [STYLE_HIGHLIGHT] = "7",
};

static bool is_capable_terminal(FILE *stream) {
    const char *term = secure_getenv("TERM");
    return term && strcmp(term, "dumb") != 0 && isatty(fileno(stream));
}

static bool takes_colour(FILE *stream) {
    const char *no_color = secure_getenv("NO_COLOR");
    return !(no_color && *no_color) && is_capable_terminal(stream);
}

static bool has_true_colour(void) {
    const char *kind = secure_getenv("COLORTERM");
    return kind && (strcmp(kind, "truecolor") == 0 || strcmp(kind, "24bit") == 0);
}

enum colour_layer { FOREGROUND = 38, BACKGROUND = 48 };

static void write_rgb(struct rgb colour, enum colour_layer layer, FILE *stream) {
    if (!colour.is_set) return;
    if (has_true_colour())
        fprintf(stream, "\033[%d;2;%d;%d;%dm", layer, colour.red, colour.green, colour.blue);
    else
        fprintf(stream, "\033[%d;5;%dm", layer, rgb_to_256(colour));
}

static void write_row(const struct row *row, bool colour, FILE *stream) {
    size_t start = 0;
    for (size_t i = 0; colour && i < row->spans.count; i++) {
        const struct span *span = &row->spans.items[i];
        const char *code = span->end > start ? style_codes[span->style] : NULL;
        if (code) fprintf(stream, "\033[%sm", code);
        write_rgb(span->foreground, FOREGROUND, stream);
        write_rgb(span->background, BACKGROUND, stream);
        fwrite(text_string(&row->text) + start, 1, span->end - start, stream);
        if (code || span->foreground.is_set || span->background.is_set) fputs("\033[m", stream);
        start = span->end;
    }
    fputs(text_string(&row->text) + start, stream);
    fputc('\n', stream);
}

void console_write_row(const struct row *row, FILE *stream) { write_row(row, takes_colour(stream), stream); }

struct screen_size console_size(void) {
    struct winsize size = {0};
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? (struct screen_size){size.ws_row, size.ws_col}
                                                        : (struct screen_size){0};
}

struct screen console_screen(void) {
    struct screen_size size = console_size();
    return (struct screen){size.rows, size.columns, takes_colour(stdout),
                           is_capable_terminal(stdout) && locale_is_utf8()};
}

void console_free(struct console *console) {
    text_free(&console->unread);
    message_log_free(&console->messages);
    if (console->transcript) fclose(STEAL(console->transcript));
}

gdbg_status *console_open_transcript(struct console *console, const char *path) {
    console->transcript = fopen(path, "wxe");
    return console->transcript ? NULL : status_errno(errno, "--transcript: cannot create %s", path);
}

static void clear_progress(struct console *console) {
    if (console->progress_shown) fputs("\r\033[K", stderr);
    console->progress_shown = false;
}

static gdbg_status *write_page(const struct console *console, const struct page *page, FILE *stream) {
    if (console->json && stream == stdout) {
        SCOPED(text) line = {0};
        TRY(page_read_json(page, &line));
        puts(line.data);
        return NULL;
    }
    SCOPED(row) row = {0};
    bool colour = takes_colour(stream);
    for (size_t i = 0; i < page_row_count(page) && !ferror(stream); i++) {
        if (i % 256 == 255 && *console->interrupt) break;
        TRY(page_read_row(page, i, &row));
        write_row(&row, colour, stream);
    }
    return NULL;
}

// In place of a page, and without asking for any.
static void show_no_memory(struct console *console) {
    memory_take_failure();
    console->lost_text = true;
    if (console->json)
        puts("{\"error\": {\"code\": \"ResourceExhausted\", \"message\": \"out of memory\"}}");
    else
        fputs("error: out of memory\n", stderr);
}

void console_show(struct console *console, const struct page *page, bool failed) {
    clear_progress(console);
    AUTO(gdbg_status) error = write_page(console, page, failed && !console->json ? stderr : stdout);
    if (!error && console->transcript) error = write_page(console, page, console->transcript);
    if (error) show_no_memory(console);
    if (console->transcript && (fflush(console->transcript) != 0 || ferror(console->transcript))) {
        fputs("error: the transcript could not be written\n", stderr);
        fclose(STEAL(console->transcript));
        console->lost_text = true;
    }
    console->output_failed |= fflush(stdout) != 0 || ferror(stdout);
}

void console_show_error(struct console *console, const gdbg_status *error) {
    AUTO(page) page = NULL;
    if (!status_ok(page_new(console->json, &page))) {
        show_no_memory(console);
        return;
    }
    page_add_error(page, error);
    console_show(console, page, true);
}

// A full screen that opens later would hide the error of a script, so its first row is kept.
static void show_page(void *context, struct page *page, bool failed) {
    struct console *console = context;
    SCOPED(row) row = {0};
    if (failed && page_row_count(page) && status_ok(page_read_row(page, 0, &row)))
        message_log_add(&console->messages, MESSAGE_NOTICE, text_bytes(&row.text));
    console_show(console, page, failed);
}

struct page_sink console_sink(struct console *console) {
    return (struct page_sink){show_page, console};
}

// Each line of `text` goes into the message log, and as a row to standard error.
static void write_lines(struct console *console, struct bytes text, bool is_prose) {
    message_log_add(&console->messages, is_prose ? MESSAGE_NOTICE : MESSAGE_OUTPUT, text);
    if (console->full_screen.progress) return;
    clear_progress(console);
    SCOPED(row) row = {0};
    for (size_t at = 0; at < text.size;) {
        const char *newline = memchr(text.data + at, '\n', text.size - at);
        struct bytes line = {text.data + at, newline ? (size_t)(newline - text.data) - at : text.size - at};
        row_clear(&row);
        if (is_prose)
            row_add_prose(&row, STYLE_PLAIN, line);
        else
            text_add_printable(&row.text, line);
        console_write_row(&row, stderr);
        at += line.size + 1;
    }
}

static void show_notice(void *console, const char *prose) { write_lines(console, bytes_of(prose), true); }

static void show_output(void *console, struct bytes text) { write_lines(console, text, false); }

static void show_progress(void *context, const char *line) {
    struct console *console = context;
    if (console->full_screen.progress) {
        console->full_screen.progress(console->full_screen.context, line);
        return;
    }
    clear_progress(console);
    if (!line || !is_capable_terminal(stderr)) return;
    SCOPED(text) printable = {0};
    text_add_printable(&printable, bytes_of(line));
    size_t columns = console_size().columns;
    fprintf(stderr, "%.*s", (int)(columns ? columns - 1 : 79), text_string(&printable));
    console->progress_shown = true;
}

struct notifier console_notifier(struct console *console) {
    return (struct notifier){show_notice, show_output,        show_progress,
                             console,     console->interrupt, console->termination};
}
