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

struct glyph {
    uint32_t code;
    size_t size, width; // in bytes and in columns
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
// The same, for a command on a node or a tensor.
void row_link_name(struct row *row, const char *command, const char *name);
// Adds spaces up to `column`, and at least one.
void row_pad(struct row *row, size_t column);
// Adds text in which commands stand between backquotes.
void row_add_prose(struct row *row, enum style style, struct bytes prose);
// A command for reading, in which functions have their own names and not those that TensorFlow gave them.
void row_add_command(struct row *row, enum style style, const char *command);
// Adds as much of `from` as fits in `width` columns, and an ellipsis if that is not all.
void row_add_clipped(struct row *row, const struct row *from, size_t width);
// Adds the text of `from` between two offsets, with its styles and links.
void row_add_part(struct row *row, const struct row *from, size_t begin, size_t end);
size_t row_width(const struct row *row);
// Where the text that starts at the offset `begin` has to end, to fit in `width` columns.
size_t row_offset_of(const struct row *row, size_t begin, size_t width);
// The character at an offset in the text.
struct glyph row_glyph_at(const struct row *row, size_t offset);
void row_clear(struct row *row);
void row_free(struct row *row);

static inline const char *span_link(const struct row *row, const struct span *span) {
    return span->link ? row->links.data + span->link - 1 : NULL;
}

// Appends a name as one word of a command line, in quotes if it could be taken for more: a model chooses its names.
void text_add_word(struct text *text, const char *name);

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

// What a page is about, for a front end that has a better way to show that than the page's rows.
struct topic {
    enum {
        TOPIC_NONE,
        TOPIC_TENSORS, // `data` is a tensors_topic
        TOPIC_VALUE,   // a value_topic
        TOPIC_STOP,    // where the debugger has stopped; a tensors_topic, or NULL
        TOPIC_PAIRS,   // a pairs_topic
        TOPIC_PICTURE, // rows that were drawn to fit the screen, by a command that can be repeated for another size
    } kind;
    const void *data;            // lasts as long as the page
    size_t first_news, end_news; // the rows that say something more, and must still be shown
};

// A row that is added later takes the topic away, since the page is then about more than that.
void page_set_topic(struct page *page, struct topic topic);

// Reading.

struct topic page_topic(const struct page *page);

size_t page_row_count(const struct page *page);
// Replaces what `row` holds.
MUST_USE gdbg_status *page_read_row(const struct page *page, size_t index, struct row *row);
// The object, on one line that has no newline.
MUST_USE gdbg_status *page_read_json(const struct page *page, struct text *out);
