#include "src/page/page.h"

#include <wchar.h>

static void add_span(struct row *row, enum style style, struct bytes bytes) {
    text_add_printable(&row->text, bytes);
    if (!status_ok(VEC_PUSH(&row->spans, (struct span){row->text.size, style}))) row->text.failed = true;
}

void row_add(struct row *row, enum style style, const char *format, ...) {
    SCOPED(text) raw = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&raw, format, arguments);
    va_end(arguments);
    row->text.failed |= raw.failed;
    add_span(row, style, text_bytes(&raw));
}

void row_add_coloured(struct row *row, struct rgb foreground, struct rgb background, const char *text) {
    add_span(row, STYLE_PLAIN, bytes_of(text));
    if (row->text.failed) return;
    row->spans.items[row->spans.count - 1].foreground = foreground;
    row->spans.items[row->spans.count - 1].background = background;
}

void row_link(struct row *row, const char *format, ...) {
    size_t start = row->links.size;
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&row->links, format, arguments);
    va_end(arguments);
    text_append(&row->links, "", 1);
    if (row->spans.count && !row->links.failed) row->spans.items[row->spans.count - 1].link = start + 1;
}

size_t row_width(const struct row *row) {
    size_t width = 0;
    for (size_t at = 0; at < row->text.size;) {
        uint32_t code = 0;
        size_t length = utf8_decode((struct bytes){row->text.data + at, row->text.size - at}, &code);
        int cells = code < 0x80 ? 1 : wcwidth((wchar_t)code);
        width += cells < 0 ? 1 : (size_t)cells;
        at += MAX(length, 1);
    }
    return width;
}

void row_pad(struct row *row, size_t column) {
    size_t width = row_width(row);
    text_repeat(&row->text, ' ', width < column ? column - width : 1);
    add_span(row, STYLE_PLAIN, bytes_of(""));
}

// An expression's own backquotes are kept: a command that holds some is written between two, ``like `this` ``.
void row_add_prose(struct row *row, enum style style, struct bytes prose) {
    const char *at = prose.data, *end = prose.data + prose.size;
    while (at < end) {
        const char *open = memchr(at, '`', (size_t)(end - at));
        size_t fence = open && open + 1 < end && open[1] == '`' ? 2 : 1;
        const char *close = open ? memmem(open + fence, (size_t)(end - open) - fence, "``", fence) : NULL;
        if (!close) break;
        struct bytes command = {open + fence, (size_t)(close - open) - fence};
        while (command.size && command.data[command.size - 1] == ' ') command.size--;
        add_span(row, style, (struct bytes){at, (size_t)(open - at)});
        add_span(row, STYLE_QUIET, bytes_of(fence == 1 ? "`" : ""));
        add_span(row, STYLE_COMMAND, command);
        add_span(row, STYLE_QUIET, bytes_of(fence == 1 ? "`" : ""));
        at = close + fence;
    }
    add_span(row, style, (struct bytes){at, (size_t)(end - at)});
}

void row_clear(struct row *row) {
    text_truncate(&row->text, 0);
    text_truncate(&row->links, 0);
    row->spans.count = 0;
}

void row_free(struct row *row) {
    text_free(&row->text);
    text_free(&row->links);
    free(row->spans.items);
    *row = (struct row){0};
}
