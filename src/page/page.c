#include "src/page/page.h"

// One stored row, or a stretch of lazy ones.
struct page_block {
    size_t first_row;
    row_drawer *draw; // NULL for a stored row
    const void *data;
    struct row row;
};

struct held {
    void *pointer;
    void (*release)(void *pointer);
};

struct page {
    int references;
    bool failed, wants_json;
    VEC(struct page_block) blocks;
    size_t row_count;
    struct row lost_row; // takes the writing when no row can be added
    struct json json;
    struct topic topic;
    struct arena arena;
    VEC(struct held) held;
};

gdbg_status *page_new(bool wants_json, struct page **out) {
    TRY(NEW(*out, 1));
    (*out)->references = 1;
    (*out)->wants_json = wants_json;
    return NULL;
}

struct page *page_retain(struct page *page) {
    page->references++;
    return page;
}

void page_release(struct page *page) {
    if (!page || --page->references) return;
    for (size_t i = 0; i < page->blocks.count; i++) row_free(&page->blocks.items[i].row);
    for (size_t i = 0; i < page->held.count; i++) page->held.items[i].release(page->held.items[i].pointer);
    row_free(&page->lost_row);
    text_free(&page->json.text);
    arena_free(&page->arena);
    free(page->blocks.items);
    free(page->held.items);
    free(page);
}

void page_add_rows(struct page *page, size_t count, row_drawer *draw, const void *data) {
    if (count == 0 || page->failed) return;
    page->failed = !status_ok(VEC_PUSH(&page->blocks, (struct page_block){page->row_count, draw, data}));
    page->row_count += count;
    page->topic = (struct topic){0};
}

struct row *page_row(struct page *page) {
    page_add_rows(page, 1, NULL, NULL);
    return page->failed ? &page->lost_row : &page->blocks.items[page->blocks.count - 1].row;
}

void page_say(struct page *page, enum style style, const char *format, ...) {
    SCOPED(text) prose = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&prose, format, arguments);
    va_end(arguments);
    page->failed |= prose.failed;
    for (const char *line = text_string(&prose);; line++) {
        size_t size = strcspn(line, "\n");
        row_add_prose(page_row(page), style, (struct bytes){line, size});
        line += size;
        if (!*line) return;
    }
}

struct arena *page_arena(struct page *page) {
    return &page->arena;
}

gdbg_status *page_hold(struct page *page, void *held, void (*release)(void *held)) {
    gdbg_status *status = VEC_PUSH(&page->held, (struct held){held, release});
    if (status) release(held);
    return status;
}

struct json *page_json(struct page *page) {
    return page->wants_json ? &page->json : NULL;
}

void page_set_topic(struct page *page, struct topic topic) { page->topic = topic; }

struct topic page_topic(const struct page *page) {
    return page->topic;
}

size_t page_row_count(const struct page *page) { return page->row_count; }

static void copy_row(const struct row *from, struct row *to) {
    text_append(&to->text, from->text.data, from->text.size);
    text_append(&to->links, from->links.data, from->links.size);
    to->text.failed |= from->text.failed || !status_ok(VEC_RESERVE(&to->spans, from->spans.count));
    for (size_t i = 0; i < from->spans.count && !to->text.failed; i++)
        to->spans.items[to->spans.count++] = from->spans.items[i];
}

gdbg_status *page_read_row(const struct page *page, size_t index, struct row *row) {
    if (page->failed) return status_no_memory();
    size_t low = 0;
    for (size_t high = page->blocks.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (page->blocks.items[middle].first_row <= index)
            low = middle;
        else
            high = middle;
    }
    const struct page_block *block = &page->blocks.items[low];
    row_clear(row);
    if (block->draw)
        block->draw(block->data, index - block->first_row, row);
    else
        copy_row(&block->row, row);
    TRY(text_status(&row->links));
    return text_status(&row->text);
}

gdbg_status *page_read_json(const struct page *page, struct text *out) {
    TRY(text_status(&page->json.text));
    text_add(out, "{");
    text_append(out, page->json.text.data, page->json.text.size);
    text_add(out, "}");
    return text_status(out);
}
