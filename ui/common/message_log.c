#include "ui/common/message_log.h"

enum { MOST_BYTES = 4 << 20 };

static void drop_older_half(struct text *lines) {
    size_t kept = lines->size / 2;
    kept -= strlen(lines->data + lines->size - kept) + 1;
    memmove(lines->data, lines->data + lines->size - kept, kept);
    text_truncate(lines, kept);
}

void message_log_add(struct message_log *messages, enum message_kind kind, struct bytes text) {
    for (size_t at = 0; at < text.size;) {
        const char *newline = memchr(text.data + at, '\n', text.size - at);
        struct bytes line = {text.data + at, newline ? (size_t)(newline - text.data) - at : text.size - at};
        if (messages->lines.size > MOST_BYTES) drop_older_half(&messages->lines);
        text_repeat(&messages->lines, (char)kind, 1);
        text_add_printable(&messages->lines, line);
        text_append(&messages->lines, "", 1);
        if (messages->lines.failed) text_free(&messages->lines);
        messages->line_count++;
        messages->output_count += kind == MESSAGE_OUTPUT;
        at += line.size + 1;
    }
}

void message_log_free(struct message_log *messages) { text_free(&messages->lines); }

static size_t count_kept(const struct message_log *messages) {
    size_t count = 0;
    for (size_t at = 0; at < messages->lines.size; at += strlen(messages->lines.data + at) + 1) count++;
    return count;
}

static void draw_line(const void *lines, size_t index, struct row *row) {
    const char *line = ((const char *const *)lines)[index];
    if (*line == MESSAGE_NOTICE)
        row_add_prose(row, STYLE_QUIET, bytes_of(line + 1));
    else
        row_add(row, STYLE_PLAIN, "%s", line + 1);
}

gdbg_status *message_log_view(const struct message_log *messages, struct page *page) {
    size_t count = count_kept(messages);
    const char **lines = NULL, *line = arena_string(page_arena(page), text_bytes(&messages->lines));
    TRY(ALLOCATED(line));
    TRY(ARENA_NEW(page_arena(page), lines, count));
    for (size_t i = 0; i < count; i++, line += strlen(line) + 1) lines[i] = line;
    if (count < messages->line_count)
        page_say(page, STYLE_WARNING, "%zu earlier lines have been dropped.", (size_t)messages->line_count - count);
    page_add_rows(page, count, draw_line, lines);
    if (!messages->output_count) page_say(page, STYLE_PLAIN, "No Print op has said anything yet.");
    return NULL;
}

void message_log_tell_news(struct message_log *messages, struct page *page) {
    const char *first = text_string(&messages->lines), *end = first + messages->lines.size, *line = end;
    for (; messages->heard < messages->line_count && line > first; messages->heard++) {
        const char *before = memrchr(first, '\0', (size_t)(line - 1 - first));
        line = before ? before + 1 : first;
    }
    messages->heard = messages->line_count;
    for (; line < end; line += strlen(line) + 1) {
        if (*line == MESSAGE_NOTICE) row_add_prose(page_row(page), STYLE_PLAIN, bytes_of(line + 1));
    }
}
