#include "src/views/source_pages.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "src/job/find.h"
#include "src/views/summary.h"

#include <inttypes.h>
#include <math.h>

// A node, or a tensor, that a line made.
struct line_product {
    const struct source_frame *frame;
    struct edge tensor; // the slot is -1 for a node
    bool is_bad;        // in some execution
    size_t executions;  // timed ones, with a cost
    double seconds;
};
typedef VEC(struct line_product) product_list;

struct source_listing {
    const struct source_file *file;
    const struct source_file_query *query;
    product_list products; // by line; each once
    double dearest;        // line
    struct page *page;
};

static void source_listing_free(struct source_listing *listing) { free(listing->products.items); }

// Collecting

static gdbg_status *offer(struct source_listing *listing, struct line_product product) {
    struct source_stack stack = node_stack(product.tensor.node);
    for (size_t i = stack.count; i-- > 0 && !product.frame;) {
        if (stack.frames[i]->file == listing->file) product.frame = stack.frames[i];
    }
    return product.frame ? VEC_PUSH(&listing->products, product) : NULL;
}

static gdbg_status *offer_all(struct source_listing *listing, const struct source_facts *facts) {
    const struct source_file_query *query = listing->query;
    for (size_t i = 0; query->cost && i < facts->profile->timings.count; i++) {
        const struct timing *timing = &facts->profile->timings.items[i];
        double seconds = query->cost == COST_OP_TIME ? timing->op_time : timing->exec_time;
        TRY(offer(listing, (struct line_product){.tensor = {timing->node, -1}, .executions = 1, .seconds = seconds}));
    }
    if (query->cost) return NULL;
    for (size_t i = 0; facts->dump && i < facts->dump->entries.count; i++) {
        const struct dump_entry *entry = &facts->dump->entries.items[i];
        struct edge tensor = {entry->tensor.node, query->tensors ? entry->tensor.slot : -1};
        TRY(offer(listing, (struct line_product){.tensor = tensor, !stats_are_finite(&entry->stats)}));
    }
    for (size_t id = 0; !query->tensors && id < facts->model->nodes.count; id++)
        TRY(offer(listing, (struct line_product){.tensor = {facts->model->nodes.items[id], -1}}));
    return NULL;
}

static int compare_products(const void *first, const void *second) {
    const struct line_product *a = first, *b = second;
    if (a->frame->line != b->frame->line) return a->frame->line < b->frame->line ? -1 : 1;
    return a->tensor.node != b->tensor.node ? a->tensor.node->id - b->tensor.node->id : a->tensor.slot - b->tensor.slot;
}

static void merge_products(struct source_listing *listing) {
    struct line_product *products = listing->products.items;
    if (!products) return;
    qsort(products, listing->products.count, sizeof *products, compare_products);
    size_t kept = 0;
    double line_seconds = 0;
    for (size_t i = 0; i < listing->products.count; i++) {
        struct line_product product = products[i], *last = kept ? &products[kept - 1] : NULL;
        line_seconds = product.seconds + (last && last->frame->line == product.frame->line ? line_seconds : 0);
        listing->dearest = fmax(listing->dearest, line_seconds);
        if (last && edge_equal(last->tensor, product.tensor)) {
            last->is_bad |= product.is_bad;
            last->executions += product.executions;
            last->seconds += product.seconds;
        } else {
            products[kept++] = product;
        }
    }
    listing->products.count = kept;
}

// Drawing

enum { MARGIN = 10 };

static void add_product(const struct line_product *product, struct row *row) {
    SCOPED(text) name = {0};
    tensor_write_name(product->tensor, &name);
    row_pad(row, MARGIN);
    row_add(row, product->is_bad ? STYLE_BAD : STYLE_NAME, "%s", edge_name(product->tensor).stem);
    row_link_name(row, product->tensor.slot < 0 ? "ni -d -t" : "pt", text_string(&name));
    if (product->tensor.slot >= 0) row_add(row, STYLE_QUIET, "%s", edge_name(product->tensor).suffix);
    row_add(row, STYLE_OP, " (%s)", product->tensor.node->op->name);
    row_add_place(row, product->tensor.node, -1);
    if (product->is_bad) row_add(row, STYLE_BAD, "  nan or inf");
}

// Those with NaN or Inf are listed whatever the limit.
static void add_products(const struct source_listing *listing, const struct line_product *products, size_t count) {
    const struct source_file_query *query = listing->query;
    size_t hidden = 0;
    for (size_t i = 0; i < count; i++) {
        if (i < (size_t)query->most || products[i].is_bad)
            add_product(&products[i], page_row(listing->page));
        else
            hidden++;
    }
    if (!hidden) return;
    struct row *row = page_row(listing->page);
    row_pad(row, MARGIN);
    row_add(row, STYLE_COMMAND, "+%zu more", hidden);
    row_link(row, "ps \"%s\"%s -b %d -m %zu", listing->file->path, query->tensors ? " -t" : "",
             MAX(products->frame->line, 1), count);
}

static void add_cost(const struct source_listing *listing, const struct line_product *products, size_t count) {
    enum { TICKS = 10 };
    double seconds = 0;
    size_t executions = 0;
    for (size_t i = 0; i < count; i++) {
        seconds += products[i].seconds;
        executions += products[i].executions;
    }
    json_double(page_json(listing->page), "time_us", seconds * 1e6);
    json_uint(page_json(listing->page), "executions", executions);
    struct row *row = page_row(listing->page);
    row_pad(row, MARGIN);
    int ticks = seconds > 0 ? (int)ceil(TICKS * fmin(seconds / listing->dearest, 1)) : 0;
    row_add(row, STYLE_WARNING, "[%-*.*s]", TICKS, ticks, "||||||||||");
    row_add(row, STYLE_PLAIN, " %.1f us  %zu node%s, %zu execution%s", seconds * 1e6, count, PLURAL(count), executions,
            PLURAL(executions));
}

static void add_line(const struct source_listing *listing, int64_t number, struct bytes code,
                     const struct line_product *products, size_t count) {
    struct row *row = page_row(listing->page);
    row_add(row, STYLE_HIGHLIGHT, "%s", number == listing->query->line ? ">" : "");
    row_add(row, STYLE_QUIET, "%*" PRId64 "  ", 6 - (int)row->text.size, number);
    for (size_t at = 0; at < code.size;) {
        const char *tab = memchr(code.data + at, '\t', code.size - at);
        size_t size = tab ? (size_t)(tab - code.data) - at : code.size - at;
        row_add(row, STYLE_PLAIN, "%.*s%s", (int)size, code.data + at, tab ? "    " : "");
        at += size + 1;
    }
    if (!count) return;
    struct json *json = page_json(listing->page);
    json_open(json, NULL, '{');
    json_int(json, "line", number);
    json_bytes(json, "text", code);
    json_open(json, listing->query->tensors && !listing->query->cost ? "tensors" : "nodes", '[');
    for (size_t i = 0; json && i < count; i++) {
        SCOPED(text) name = {0};
        tensor_write_name(products[i].tensor, &name);
        json->text.failed |= name.failed;
        json_text(json, NULL, text_string(&name));
    }
    json_close(json, ']');
    (listing->query->cost ? add_cost : add_products)(listing, products, count);
    json_close(json, '}');
}

// Past the end of the text, only the lines that made something.
static void add_lines(const struct source_listing *listing, struct bytes text) {
    enum { CONTEXT = 5 };
    const struct line_product *products = listing->products.items;
    size_t next = 0, count = listing->products.count;
    for (int64_t number = 0; text.size || next < count;) {
        bool in_text = text.size && (next == count || products[next].frame->line > 0);
        number = in_text ? number + 1 : products[next].frame->line;
        const char *recorded = in_text ? NULL : products[next].frame->code;
        struct bytes code = in_text ? source_next_line(&text) : bytes_of(recorded ? recorded : "");
        size_t first = next;
        while (next < count && products[next].frame->line == number) next++;
        if (number + CONTEXT >= listing->query->line)
            add_line(listing, number, code, next > first ? products + first : NULL, next - first);
    }
}

gdbg_status *source_file_view(const struct source_facts *facts, const struct source_file *file,
                              const struct source_file_query *query, struct page *page) {
    SCOPED(source_listing) listing = {file, query, .page = page};
    TRY(offer_all(&listing, facts));
    merge_products(&listing);
    SCOPED(text) text = {0};
    AUTO(gdbg_status) unread = source_file_text(file, &text);
    row_add(page_row(page), STYLE_HEADING, "%s", file->path);
    if (unread)
        row_add(page_row(page), STYLE_WARNING, "Only the lines that made nodes are known: %s.", unread->message);
    json_text(page_json(page), "file", file->path);
    json_open(page_json(page), "lines", '[');
    add_lines(&listing, text_bytes(&text));
    json_close(page_json(page), ']');
    return NULL;
}
