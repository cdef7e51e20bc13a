#include "ui/curses/canvas.h"

#include <curses.h>
#include <wchar.h>

struct canvas canvas_start(void) {
    return (struct canvas){palette_start(), locale_is_utf8()};
}

void canvas_free(struct canvas *canvas) {
    free(canvas->targets.items);
    text_free(&canvas->arguments);
}

struct area canvas_whole(void) {
    return (struct area){0, 0, (size_t)getmaxy(stdscr), (size_t)getmaxx(stdscr)};
}

void canvas_clear(struct canvas *canvas) {
    canvas->targets.count = 0;
    text_truncate(&canvas->arguments, 0);
    erase();
}

void canvas_show(struct area caret) {
    bool shown = caret.rows && caret.columns;
    if (shown) move((int)caret.top, (int)caret.left);
    leaveok(stdscr, !shown);
    refresh();
    curs_set(shown);
}

// Targets

static void add_target(struct canvas *canvas, struct area area, enum request request, const char *argument) {
    size_t start = canvas->arguments.size;
    if (argument) text_append(&canvas->arguments, argument, strlen(argument) + 1);
    if (canvas->arguments.failed) return;
    status_free(VEC_PUSH(&canvas->targets, (struct click_target){area, request, argument ? start + 1 : 0}));
}

void canvas_add_target(struct canvas *canvas, struct area area, enum request request) {
    add_target(canvas, area, request, NULL);
}

struct order canvas_order_at(const struct canvas *canvas, size_t row, size_t column) {
    for (size_t i = canvas->targets.count; i-- > 0;) {
        const struct click_target *target = &canvas->targets.items[i];
        if (area_holds(target->area, row, column))
            return (struct order){target->request,
                                  target->argument ? canvas->arguments.data + target->argument - 1 : NULL, row, column};
    }
    return (struct order){REQUEST_POINT, NULL, row, column};
}

// Drawing

static wchar_t in_ascii(wchar_t code) {
    static const wchar_t drawn[] = L"┐┘╭╰┬┴┼▼│─┌├└▸◂▾▴▶●•…▌█·←→↑↓", plain[] = L"++.`+++v|-++`><v^>**~>#.<>^v";
    const wchar_t *found = wcschr(drawn, code);
    return found ? plain[found - drawn] : L'?';
}

// Puts a character at the left of `*line`, and takes its cells away.
static void put(const struct canvas *canvas, struct area *line, struct glyph glyph, struct ink ink) {
    if (glyph.width == 0 || glyph.width > line->columns) return;
    wchar_t text[] = {(wchar_t)glyph.code, L'\0'};
    if (glyph.code >= 0x80 && !canvas->utf8) text[0] = in_ascii(text[0]);
    if (wcwidth(text[0]) < 0) text[0] = L'?';
    cchar_t cell;
    setcchar(&cell, text, ink.attributes, 0, &ink.pair);
    struct area place = area_cut_left(line, glyph.width);
    mvadd_wch((int)place.top, (int)place.left, &cell);
}

// Goes through a row's matches from left to right.
struct matcher {
    const struct regex *regex;
    struct bytes text;
    size_t begin, end;
};

static bool is_matched(struct matcher *matcher, size_t at) {
    while (matcher->regex && matcher->end <= at) {
        struct bytes found = {0};
        if (!status_ok(regex_find(matcher->regex, matcher->text, matcher->end, &found)) || !found.data) {
            matcher->regex = NULL;
            break;
        }
        matcher->begin = (size_t)(found.data - matcher->text.data) + (found.size == 0);
        matcher->end = MAX(matcher->begin + found.size, matcher->end + 1);
    }
    return matcher->regex && at >= matcher->begin;
}

static void put_span(struct canvas *canvas, struct area *line, const struct row *row, const struct span *span,
                     struct look look, struct matcher *matcher) {
    struct area start = *line;
    size_t words = look.begin + strspn(row->text.data + look.begin, " "), words_end = look.end;
    while (words_end > words && row->text.data[words_end - 1] == ' ') words_end--;
    struct ink ink = {0};
    enum tone inked = TONE_COUNT;
    for (size_t at = look.begin; at < look.end;) {
        enum tone tone = at >= look.cursor_begin && at < look.cursor_end ? TONE_CURSOR : look.tone;
        if (is_matched(matcher, at)) tone = TONE_MATCH;
        if (tone != inked) ink = palette_ink(canvas->palette, span, inked = tone);
        struct glyph glyph = row_glyph_at(row, at);
        bool underlined = span->link && look.links == REQUEST_FOLLOW && at >= words && at < words_end;
        put(canvas, line, glyph, (struct ink){ink.attributes | (underlined ? A_UNDERLINE : 0), ink.pair});
        at += glyph.size;
    }
    if (span->link && look.links)
        add_target(canvas, area_cut_left(&start, line->left - start.left), look.links, span_link(row, span));
}

void canvas_row(struct canvas *canvas, struct area line, const struct row *row, struct look look) {
    if (!line.rows || !line.columns) return;
    line.rows = 1;
    size_t wanted = look.end ? look.end : row->text.size, end = row_offset_of(row, look.begin, line.columns);
    bool is_cut = end < wanted && strspn(row->text.data + end, " ") < wanted - end;
    end = is_cut ? row_offset_of(row, look.begin, line.columns - 1) : MIN(end, wanted);
    struct matcher matcher = {look.matches, text_bytes(&row->text)};
    for (size_t i = 0; i < row->spans.count && look.begin < end; i++) {
        look.end = MIN(row->spans.items[i].end, end);
        if (look.end <= look.begin) continue;
        put_span(canvas, &line, row, &row->spans.items[i], look, &matcher);
        look.begin = look.end;
    }
    struct ink quiet = palette_ink(canvas->palette, &(struct span){.style = STYLE_QUIET}, look.tone);
    if (is_cut) put(canvas, &line, (struct glyph){L'…', .width = 1}, quiet);
    struct ink blank = palette_ink(canvas->palette, &(struct span){0}, look.tone);
    while (line.columns) put(canvas, &line, (struct glyph){' ', .width = 1}, blank);
}

void canvas_text(struct canvas *canvas, struct area line, enum style style, enum tone tone, const char *text) {
    SCOPED(row) row = {0};
    row_add(&row, style, "%s", text);
    canvas_row(canvas, line, &row, (struct look){tone});
}

void canvas_fill(struct canvas *canvas, struct area area, const char *character) {
    struct glyph glyph = {.width = 1};
    utf8_decode(bytes_of(character), &glyph.code);
    struct ink ink = palette_ink(canvas->palette, &(struct span){.style = STYLE_QUIET}, TONE_PLAIN);
    while (area.rows) {
        for (struct area line = area_cut_top(&area, 1); line.columns;) put(canvas, &line, glyph, ink);
    }
}
