#include "ui/curses/wrap.h"

#include <ctype.h>

enum { SHORTEST_SENTENCE = 6, HANGING_INDENT = 4 }; // words, and columns

static size_t indent_of(const struct row *row) { return strspn(text_string(&row->text), " "); }

// Where the text after the last wide gap starts; 0 if there is no such gap.
static size_t last_column_of(const struct row *row) {
    const char *text = text_string(&row->text), *last = text;
    for (const char *gap = text + indent_of(row); (gap = strstr(gap, "  "));) last = gap += strspn(gap, " ");
    return (size_t)(last - text);
}

bool wrap_is_prose(const struct row *row, size_t width) {
    for (size_t i = 0; i < row->spans.count; i++) {
        if (row->spans.items[i].foreground.is_set || row->spans.items[i].background.is_set) return false;
    }
    // "name = value" has no columns to keep, and its point is at the end.
    const char *text = row->text.size ? row->text.data + indent_of(row) : "";
    const char *equals = strstr(text, " = "), *gap = strstr(text, "  ");
    if (equals && gap && equals < gap) return true;
    size_t last = last_column_of(row), words = 0;
    for (size_t at = last; at < row->text.size; at++)
        words += isalpha((unsigned char)row->text.data[at]) && (at == last || row->text.data[at - 1] == ' ');
    return last == 0 || (words >= SHORTEST_SENTENCE && last < row_offset_of(row, 0, width));
}

struct wrapped_piece {
    size_t indent, begin, end;
};

static struct wrapped_piece piece_after(const struct row *row, size_t after, size_t width) {
    const char *text = text_string(&row->text);
    struct wrapped_piece piece = {0};
    size_t indent = indent_of(row) + (last_column_of(row) ? HANGING_INDENT : 0);
    if (after) piece = (struct wrapped_piece){MIN(indent, width / 2), after + strspn(text + after, " ")};
    piece.end = row_offset_of(row, piece.begin, width - piece.indent);
    if (piece.end == row->text.size) return piece;
    size_t earliest = piece.begin + (piece.end - piece.begin) / 3, space = piece.end, slash = piece.end;
    while (space > earliest && text[space] != ' ') space--;
    while (slash > earliest && text[slash - 1] != '/') slash--;
    if (space > earliest || slash > earliest) piece.end = space > earliest ? space : slash;
    if (piece.end == piece.begin) piece.end += row_glyph_at(row, piece.begin).size;
    return piece;
}

size_t wrap_height(const struct row *row, size_t width) {
    size_t height = 1;
    for (size_t end = 0; (end = piece_after(row, end, width).end) < row->text.size;) height++;
    return height;
}

void wrap_draw(struct canvas *canvas, struct area *area, const struct row *row, struct look look) {
    struct wrapped_piece piece = {0};
    do {
        piece = piece_after(row, piece.end, area->columns);
        struct area line = area_cut_top(area, 1);
        area_cut_left(&line, piece.indent);
        look.begin = piece.begin;
        look.end = area->rows ? piece.end : 0;
        canvas_row(canvas, line, row, look);
    } while (area->rows && piece.end < row->text.size);
}
