#include "ui/curses/links.h"

static size_t count_links(const struct row *row) {
    size_t count = 0;
    for (size_t i = 0; i < row->spans.count; i++) count += row->spans.items[i].link != 0;
    return count;
}

gdbg_status *links_step(const struct page *page, size_t row_count, int direction, struct link_cursor *cursor) {
    SCOPED(row) row = {0};
    for (size_t distance = 0; distance <= row_count && row_count; distance++) {
        size_t index = (cursor->row + (direction > 0 ? distance : row_count - distance)) % row_count;
        TRY(page_read_row(page, index, &row));
        size_t count = count_links(&row), link = direction > 0 ? 1 : count;
        if (distance == 0) link = direction > 0 ? cursor->link + 1 : MIN(MAX(cursor->link, 1) - 1, count);
        if (link < 1 || link > count) continue;
        *cursor = (struct link_cursor){index, link};
        return NULL;
    }
    return status_new(GDBG_NOT_FOUND, "there are no links here");
}

const struct span *links_span(const struct row *row, size_t link) {
    for (size_t i = 0; i < row->spans.count && link; i++) {
        if (row->spans.items[i].link && --link == 0) return &row->spans.items[i];
    }
    return NULL;
}

void links_mark(const struct row *row, size_t link, struct look *look) {
    const struct span *span = links_span(row, link);
    if (!span) return;
    look->cursor_begin = span == row->spans.items ? 0 : span[-1].end;
    look->cursor_end = span->end;
}

gdbg_status *links_write(const struct page *page, struct link_cursor cursor, struct text *out) {
    if (cursor.row >= page_row_count(page)) return NULL;
    SCOPED(row) row = {0};
    TRY(page_read_row(page, cursor.row, &row));
    const struct span *span = links_span(&row, cursor.link);
    if (span) text_add(out, span_link(&row, span));
    return text_status(out);
}
