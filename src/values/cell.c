#include "src/values/cell.h"

#include "base/text.h"

enum { LONGEST_NUMBER = 400 }; // the largest double, written out in full, with room for its fraction

static const char digits[] = "0123456789";

// Copies a cell as a string, without the space around it and with typographic characters as their ASCII twins.
static bool simplify(struct bytes cell, char text[LONGEST_NUMBER + 1]) {
    size_t size = 0;
    while (cell.size && size < LONGEST_NUMBER) {
        uint32_t code = 0;
        size_t length = utf8_decode(cell, &code);
        if (!length) return false;
        if (code == 0xa0 || code == 0x2009 || code == 0x202f) code = ' ';
        if (code > 0xff00 && code < 0xff5f) code -= 0xff00 - ' '; // full-width forms
        if (code == 0x2212) code = '-';
        if (code == 0x2019) code = '\'';
        if (code >= 0x80) return false;
        if (size || code != ' ') text[size++] = (char)code;
        cell = (struct bytes){cell.data + length, cell.size - length};
    }
    while (size && text[size - 1] == ' ') size--;
    text[size] = '\0';
    return cell.size == 0;
}

// Reads the whole text with the given decimal mark. Thousands must be set apart evenly or not at all.
static bool read_with_mark(const char *text, char mark, struct scalar *out) {
    char plain[LONGEST_NUMBER + 1];
    size_t sign = *text == '-' || *text == '+', size = sign + strspn(text + sign, digits);
    memcpy(plain, text, size);
    const char *at = text + size;
    char grouping = *at;
    if (size > sign && size <= sign + 3 && text[sign] != '0' && grouping && grouping != mark &&
        strchr(",. '", grouping)) {
        for (; *at == grouping && strspn(at + 1, digits) == 3; at += 4, size += 3) memcpy(plain + size, at + 1, 3);
    }
    for (; *at; at++) {
        if (*at == '.' && mark != '.') return false;
        plain[size++] = (char)(*at == mark ? '.' : *at);
    }
    plain[size] = '\0';
    return size && scalar_scan_number(plain, out) == size;
}

// The set of marks under which a cell is a number, and that number under each.
static unsigned read_cell(struct bytes cell, struct scalar *with_point, struct scalar *with_comma) {
    char text[LONGEST_NUMBER + 1] = "";
    if (!simplify(cell, text)) return 0;
    return (read_with_mark(text, '.', with_point) ? MARK_POINT : 0) |
           (read_with_mark(text, ',', with_comma) ? MARK_COMMA : 0);
}

static bool has_mark(struct bytes cell) {
    return memchr(cell.data, '.', cell.size) || memchr(cell.data, ',', cell.size);
}

unsigned cell_decimal_mark(struct bytes cell) {
    unsigned marks = has_mark(cell) ? read_cell(cell, &(struct scalar){0}, &(struct scalar){0}) : 0;
    return marks == (MARK_POINT | MARK_COMMA) ? 0 : marks;
}

bool cell_is_number(struct bytes cell) { return read_cell(cell, &(struct scalar){0}, &(struct scalar){0}); }

gdbg_status *cell_parse_number(struct bytes cell, unsigned marks, struct scalar *out) {
    struct scalar with_comma = {0};
    unsigned readings = read_cell(cell, out, &with_comma);
    if (!cell.size) return INVALID("the cell is empty; write a number, or nan");
    if (!readings)
        return INVALID("\"%.*s\" is not a number; write one such as -1.5 or nan, with no unit", BYTES_ARGS(cell));
    if (readings == MARK_COMMA) *out = with_comma;
    if (readings != (MARK_POINT | MARK_COMMA) || !has_mark(cell)) return NULL;
    // 1.234 is what it seems unless the file has decimal commas. 1,234 always needs proof.
    bool point = memchr(cell.data, '.', cell.size);
    if (point ? !(marks & MARK_COMMA) : marks == MARK_POINT) return NULL;
    if (!point && marks == MARK_COMMA) {
        *out = with_comma;
        return NULL;
    }
    return INVALID("\"%.*s\" could be %g or %g; drop the thousands separator, or add a 0 to the decimals",
                   BYTES_ARGS(cell), (point ? out : &with_comma)->real, (double)(point ? &with_comma : out)->integer);
}
