#include "src/page/page.h"

#include "runtime/graph/titles.h"

#include <wchar.h>

static void add_span(struct row *row, enum style style, struct bytes bytes) {
    text_add_printable(&row->text, bytes);
    if (!status_ok(VEC_PUSH(&row->spans, (struct span){row->text.size, style}))) row->text.failed = true;
}

void row_add(struct row *row, enum style style, const char *format, ...) {
    SCOPED(text) raw = {0};
    va_list arguments;
    va_start(arguments, format);
    bool is_whole = strcmp(format, "%s") == 0; // as most cells of a long list are
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): the analyser loses track of va_start
    const char *whole = is_whole ? va_arg(arguments, const char *) : NULL;
    if (!is_whole) text_vprintf(&raw, format, arguments);
    va_end(arguments);
    row->text.failed |= raw.failed;
    add_span(row, style, whole ? bytes_of(whole) : text_bytes(&raw));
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

void text_add_word(struct text *text, const char *name) {
    char quote = strchr(name, '"') ? '\'' : '"';
    if (*name != '-' && !strpbrk(name, " \t\n\v\f\r>\"'`\\[("))
        text_add(text, name);
    else // there is no way to write one that has both kinds of quote
        text_printf(text, "%c%s%c", quote, strchr(name, quote) ? "" : name, quote);
}

void row_link_name(struct row *row, const char *command, const char *name) {
    SCOPED(text) word = {0};
    text_add_word(&word, name);
    row->links.failed |= word.failed;
    row_link(row, "%s %s", command, text_string(&word));
}

void row_add_part(struct row *row, const struct row *from, size_t begin, size_t end) {
    row->text.failed |= from->text.failed;
    for (size_t i = 0; i < from->spans.count && begin < end && !row->text.failed; i++) {
        const struct span *span = &from->spans.items[i];
        size_t stop = MIN(span->end, end);
        if (stop <= begin) continue;
        text_append(&row->text, from->text.data + begin, stop - begin);
        struct span copy = {row->text.size, span->style, 0, span->foreground, span->background};
        row->text.failed |= !status_ok(VEC_PUSH(&row->spans, copy));
        if (span->link) row_link(row, "%s", span_link(from, span));
        begin = stop;
    }
}

void row_add_clipped(struct row *row, const struct row *from, size_t width) {
    if (width == 0) return;
    bool fits = row_offset_of(from, 0, width) == from->text.size;
    row_add_part(row, from, 0, fits ? from->text.size : row_offset_of(from, 0, width - 1));
    if (!fits) row_add(row, STYLE_QUIET, "…");
}

struct glyph row_glyph_at(const struct row *row, size_t offset) {
    uint32_t code = 0;
    size_t size = utf8_decode((struct bytes){row->text.data + offset, row->text.size - offset}, &code);
    int width = code < 0x80 ? 1 : wcwidth((wchar_t)code);
    return (struct glyph){code, MAX(size, 1), width < 0 ? 1 : (size_t)width};
}

size_t row_width(const struct row *row) {
    size_t width = 0;
    while (width < row->text.size && !(row->text.data[width] & 0x80)) width++;
    for (size_t at = width; at < row->text.size;) {
        struct glyph glyph = row_glyph_at(row, at);
        width += glyph.width;
        at += glyph.size;
    }
    return width;
}

size_t row_offset_of(const struct row *row, size_t begin, size_t width) {
    while (begin < row->text.size) {
        struct glyph glyph = row_glyph_at(row, begin);
        if (glyph.width > width) break;
        width -= glyph.width;
        begin += glyph.size;
    }
    return begin;
}

void row_pad(struct row *row, size_t column) {
    size_t width = row_width(row);
    text_repeat(&row->text, ' ', width < column ? column - width : 1);
    add_span(row, STYLE_PLAIN, bytes_of(""));
}

void row_add_command(struct row *row, enum style style, const char *command) {
    for (const char *name = NULL; (name = strstr(command, TRACED_FUNCTION_PREFIX));) {
        SCOPED(text) function = {0};
        text_printf(&function, "%.*s", (int)strcspn(name, "/ "), name);
        struct bytes stem = function_stem(text_string(&function));
        row_add(row, style, "%.*s%.*s", (int)(name - command), command, BYTES_ARGS(stem));
        command = name + strcspn(name, "/ ");
    }
    row_add(row, style, "%s", command);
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
