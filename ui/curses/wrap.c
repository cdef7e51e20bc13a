#include "ui/curses/wrap.h"

static size_t indent_of(const struct row *row) { return strspn(text_string(&row->text), " "); }

bool wrap_is_prose(const struct row *row) {
    for (size_t i = 0; i < row->spans.count; i++) {
        if (row->spans.items[i].foreground.is_set || row->spans.items[i].background.is_set) return false;
    }
    return !strstr(text_string(&row->text) + indent_of(row), "  ");
}

struct piece {
    size_t indent, begin, end;
};

static struct piece piece_after(const struct row *row, size_t after, size_t width) {
    const char *text = text_string(&row->text);
    struct piece piece = {0};
    if (after) piece = (struct piece){MIN(indent_of(row), width / 2), after + strspn(text + after, " ")};
    piece.end = row_offset_of(row, piece.begin, width - piece.indent);
    if (piece.end == row->text.size) return piece;
    size_t space = piece.end;
    while (space > piece.begin && text[space] != ' ') space--;
    if (space > piece.begin + (piece.end - piece.begin) / 3) piece.end = space;
    if (piece.end == piece.begin) piece.end += row_glyph_at(row, piece.begin).size;
    return piece;
}

size_t wrap_height(const struct row *row, size_t width) {
    size_t height = 1;
    for (size_t end = 0; (end = piece_after(row, end, width).end) < row->text.size;) height++;
    return height;
}

void wrap_draw(struct canvas *canvas, struct area *area, const struct row *row, struct look look) {
    struct piece piece = {0};
    do {
        piece = piece_after(row, piece.end, area->columns);
        struct area line = area_cut_top(area, 1);
        area_cut_left(&line, piece.indent);
        look.begin = piece.begin;
        look.end = area->rows ? piece.end : 0;
        canvas_row(canvas, line, row, look);
    } while (area->rows && piece.end < row->text.size);
}
