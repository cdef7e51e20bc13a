#include "ui/common/message_log.h"

enum { MOST_BYTES = 4 << 20 };

static void drop_older_half(struct text *lines) {
    size_t kept = lines->size / 2;
    kept -= strlen(lines->data + lines->size - kept) + 1;
    memmove(lines->data, lines->data + lines->size - kept, kept);
    text_truncate(lines, kept);
}

void journal_add(struct journal *journal, enum journal_kind kind, struct bytes text) {
    for (size_t at = 0; at < text.size;) {
        const char *newline = memchr(text.data + at, '\n', text.size - at);
        struct bytes line = {text.data + at, newline ? (size_t)(newline - text.data) - at : text.size - at};
        if (journal->lines.size > MOST_BYTES) drop_older_half(&journal->lines);
        text_repeat(&journal->lines, (char)kind, 1);
        text_add_printable(&journal->lines, line);
        text_append(&journal->lines, "", 1);
        if (journal->lines.failed) text_free(&journal->lines);
        journal->line_count++;
        journal->output_count += kind == JOURNAL_OUTPUT;
        at += line.size + 1;
    }
}

void journal_free(struct journal *journal) { text_free(&journal->lines); }

static size_t count_kept(const struct journal *journal) {
    size_t count = 0;
    for (size_t at = 0; at < journal->lines.size; at += strlen(journal->lines.data + at) + 1) count++;
    return count;
}

static void draw_line(const void *lines, size_t index, struct row *row) {
    const char *line = ((const char *const *)lines)[index];
    if (*line == JOURNAL_NOTICE)
        row_add_prose(row, STYLE_QUIET, bytes_of(line + 1));
    else
        row_add(row, STYLE_PLAIN, "%s", line + 1);
}

gdbg_status *journal_view(const struct journal *journal, struct page *page) {
    size_t count = count_kept(journal);
    const char **lines = NULL, *line = arena_string(page_arena(page), text_bytes(&journal->lines));
    TRY(ALLOCATED(line));
    TRY(ARENA_NEW(page_arena(page), lines, count));
    for (size_t i = 0; i < count; i++, line += strlen(line) + 1) lines[i] = line;
    if (count < journal->line_count)
        page_say(page, STYLE_WARNING, "%zu earlier lines have been dropped.", (size_t)journal->line_count - count);
    page_add_rows(page, count, draw_line, lines);
    if (!journal->output_count) page_say(page, STYLE_PLAIN, "No Print op has said anything yet.");
    return NULL;
}

void journal_tell_news(struct journal *journal, struct page *page) {
    const char *first = text_string(&journal->lines), *end = first + journal->lines.size, *line = end;
    for (; journal->heard < journal->line_count && line > first; journal->heard++) {
        const char *before = memrchr(first, '\0', (size_t)(line - 1 - first));
        line = before ? before + 1 : first;
    }
    journal->heard = journal->line_count;
    for (; line < end; line += strlen(line) + 1) {
        if (*line == JOURNAL_NOTICE) row_add_prose(page_row(page), STYLE_PLAIN, bytes_of(line + 1));
    }
}
