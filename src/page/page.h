// What a command answers: rows of styled, linked text for people, and a JSON object for programs. Front ends draw pages
// and know nothing else of commands.
//
// Text is escaped as it is added, so nothing from a model reaches a terminal raw. Running out of memory is remembered,
// and reported when a row is read.
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "src/page/json.h"
#include "src/page/screen.h"

// Named by role; the front end chooses the colours.
enum style {
    STYLE_PLAIN,
    STYLE_HEADING,
    STYLE_QUIET,
    STYLE_NAME, // of a node or tensor
    STYLE_OP,
    STYLE_COMMAND, // something to type
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD, // NaN, Inf, errors
    STYLE_HIGHLIGHT,
    STYLE_COUNT,
};

struct span {
    size_t end; // in the row's text; a span starts where the one before it ends
    enum style style;
    size_t link;                       // where its command starts in `links`, plus one; 0 for none
    struct rgb foreground, background; // only in pictures, whose style is plain
};

// A zeroed row is empty.
struct row {
    struct text text, links;
    VEC(struct span) spans;
};

PRINTF_LIKE(3) void row_add(struct row *row, enum style style, const char *format, ...);
// Adds part of a picture. Either colour may be none.
void row_add_coloured(struct row *row, struct rgb foreground, struct rgb background, const char *text);
// Makes the span just added a link that runs a command.
PRINTF_LIKE(2) void row_link(struct row *row, const char *format, ...);
// Adds spaces up to `column`, and at least one.
void row_pad(struct row *row, size_t column);
// Adds text in which commands stand between backquotes.
void row_add_prose(struct row *row, enum style style, struct bytes prose);
size_t row_width(const struct row *row);
void row_clear(struct row *row);
void row_free(struct row *row);

static inline const char *span_link(const struct row *row, const struct span *span) {
    return span->link ? row->links.data + span->link - 1 : NULL;
}

struct page;

// Without `wants_json`, page_json is NULL and costs nothing.
MUST_USE gdbg_status *page_new(bool wants_json, struct page **out);
struct page *page_retain(struct page *page);
void page_release(struct page *page);
DEFINE_AUTO(page, page_release)

// Writing.

// A new last row, valid until the next is added.
struct row *page_row(struct page *page);
// Rows of prose (see row_add_prose), one for each line of the text.
PRINTF_LIKE(3) void page_say(struct page *page, enum style style, const char *format, ...);

// Adds `count` rows that are drawn only when they are read. `data` must last as long as the page.
typedef void row_drawer(const void *data, size_t index, struct row *row);
void page_add_rows(struct page *page, size_t count, row_drawer *draw, const void *data);

// For what lazy rows need: memory, and references that `release` drops with the page (or at once, on failure).
struct arena *page_arena(struct page *page);
MUST_USE gdbg_status *page_hold(struct page *page, void *held, void (*release)(void *held));

// The members of the page's object.
struct json *page_json(struct page *page);

// Reading.

size_t page_row_count(const struct page *page);
// Replaces what `row` holds.
MUST_USE gdbg_status *page_read_row(const struct page *page, size_t index, struct row *row);
// The object, on one line that has no newline.
MUST_USE gdbg_status *page_read_json(const struct page *page, struct text *out);
