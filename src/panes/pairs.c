#include "src/panes/pairs.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/graph/titles.h"
#include "src/job/find.h"
#include "src/views/columns.h"
#include "src/views/comparison_parts.h"
#include "src/views/pair_view.h"

#include <inttypes.h>

enum { GAP = 2, FIGURE_WIDTH = 9, ROLE_WIDTH = 10, LEAST_NAME = 26, LARGEST_PREVIEW = 1 << 20 };

struct pairs {
    struct listing listing;
    struct page *page; // keeps the comparison
    const struct comparison *comparison;
    VEC(const struct pair *) rows;
    struct name_census names[2];
    struct columns columns[2];
    size_t differing_count;
    bool names_agree; // most of them
};

// Drawing

// Where each side has a name of its own, both show. A column of 0 is left out.
struct pair_layout {
    size_t names[2], type, values;
};

static struct pair_layout lay_out(const struct pairs *self, size_t width) {
    enum { VALUES_WIDTH = 17, BOTH_VALUES = 2 * (VALUES_WIDTH + GAP) };
    size_t sides = self->names_agree ? 1 : 2, fixed = FIGURE_WIDTH + GAP + ROLE_WIDTH + sides * GAP;
    size_t room = width - MIN(fixed, width), wanted = MAX(self->columns[SIDE_A].name, strlen("tensor of A"));
    struct pair_layout layout = {0};
    size_t least = sides * MIN(wanted, LEAST_NAME);
    if (room >= least + BOTH_VALUES) layout.values = VALUES_WIDTH;
    room -= layout.values ? BOTH_VALUES : 0;
    if (room >= least + self->columns[SIDE_A].terse_type + GAP)
        layout.type = MAX(self->columns[SIDE_A].terse_type, strlen("shape"));
    room -= MIN(layout.type ? layout.type + GAP : 0, room);
    layout.names[SIDE_A] = MAX(MIN(wanted, room / sides), 1);
    if (sides == 2)
        layout.names[SIDE_B] =
            MAX(MIN(MAX(self->columns[SIDE_B].name, strlen("tensor of B")), room - MIN(layout.names[SIDE_A], room)), 1);
    return layout;
}

static void add_title(struct row *row, size_t width, const char *title) {
    if (width) row_add(row, STYLE_HEADING, "%-*.*s", (int)(width + GAP), (int)width, title);
}

static void draw_heading(const struct listing *listing, size_t width, struct row *row) {
    const struct pairs *self = (const struct pairs *)listing;
    struct pair_layout layout = lay_out(self, width);
    add_title(row, layout.names[SIDE_A], self->names_agree ? "tensor" : "tensor of A");
    add_title(row, layout.names[SIDE_B], "tensor of B");
    add_title(row, layout.type, "shape");
    add_title(row, layout.values, "values in A");
    add_title(row, layout.values, "values in B");
    row_add(row, STYLE_HEADING, "%*s  error", FIGURE_WIDTH, "max |a-b|");
}

static void add_name(const struct pairs *self, const struct pair *pair, int side, size_t width, struct row *row) {
    const struct sample *sample = pair->samples[side];
    SCOPED(text) title = {0};
    SCOPED(row) name = {0};
    text_add_edge_title(&title, sample->tensor);
    row_add(&name, pair_differs(pair) ? STYLE_WARNING : STYLE_NAME, "%s", text_string(&title));
    if (sample->iteration >= 0) row_add(&name, STYLE_QUIET, " #%" PRId64, sample->iteration);
    if (pair->after_run) row_add(&name, STYLE_QUIET, " after");
    row_add_fitted_name(row, &self->names[side], &name, 0, width);
}

static void draw(const struct listing *listing, size_t index, size_t width, struct row *row) {
    const struct pairs *self = (const struct pairs *)listing;
    const struct pair *pair = self->rows.items[index];
    struct pair_layout layout = lay_out(self, width);
    size_t column = 0;
    for (int side = SIDE_A; side <= SIDE_B && layout.names[side]; side++) {
        add_name(self, pair, side, layout.names[side], row);
        row_pad(row, column += layout.names[side] + GAP);
    }
    if (layout.type) {
        row_add_cell_type(row, (struct cells){.entry = pair->samples[SIDE_A]->summary}, true);
        row_pad(row, column += layout.type + GAP);
    }
    for (int side = SIDE_A; side <= SIDE_B && layout.values; side++) {
        SCOPED(row) cell = {0};
        row_add_cell_values(&cell, (struct cells){.entry = pair->samples[side]->summary}, layout.values);
        row_add_clipped(row, &cell, layout.values);
        row_pad(row, column += layout.values + GAP);
    }
    row_add_max_difference(row, &pair->difference);
    row_pad(row, column + FIGURE_WIDTH + GAP);
    row_add_role(row, pair_differs(pair) ? pair->role : ROLE_AGREES);
}

static gdbg_status *describe(const struct listing *listing, size_t width, size_t height, struct page *page) {
    const struct pairs *self = (const struct pairs *)listing;
    const struct pair *pair = self->rows.items[listing->cursor];
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        const struct sample *sample = pair->samples[side];
        SCOPED(row) name = {0};
        SCOPED(row) type = {0};
        row_add(&name, STYLE_HEADING, "%c ", 'A' + side);
        row_add(&name, STYLE_NAME, "%s%s", EDGE_ARGS(sample->tensor));
        row_add(&type, STYLE_OP, "  %s  ", sample->tensor.node->op->name);
        row_add_cell_type(&type, (struct cells){.entry = sample->summary}, true);
        struct row *row = page_row(page);
        row_add_fitted_name(row, &self->names[side], &name, 1, MAX(width - MIN(row_width(&type), width), 1));
        row_add_part(row, &type, 0, SIZE_MAX);
    }
    row_add_pair_difference(page_row(page), pair);
    if (pair->samples[SIDE_A]->summary->size > LARGEST_PREVIEW || height < page_row_count(page) + 2) return NULL;
    SCOPED(pair_values) values = {0};
    TRY(pair_values_read(self->comparison, pair, &values));
    if (!values.topic.twin) return NULL;
    AUTO(grid) grid = NULL;
    TRY(grid_new(&values.topic, &grid));
    grid_draw(grid, width, height - page_row_count(page), page);
    return NULL;
}

// The listing

static struct pick pick(const struct listing *listing, size_t index) {
    SCOPED(text) command = {0};
    pair_write_command(((const struct pairs *)listing)->rows.items[index]->samples[SIDE_A], &command);
    return pick_from_link(listing->shell, text_string(&command));
}

void pairs_write_command(const struct listing *listing, struct text *out) {
    pair_write_command(((const struct pairs *)listing)->rows.items[listing->cursor]->samples[SIDE_A], out);
}

static bool is_wanted(const struct pair *pair, const struct regex *regex) {
    if (!regex) return pair_differs(pair);
    const char *name = NULL;
    for (int side = SIDE_A; side <= SIDE_B && !name; side++)
        status_free(node_find_matching_name(pair_node(pair, side), regex, &name));
    return name != NULL;
}

static bool find(struct listing *listing, const struct regex *regex, int direction) {
    for (size_t distance = 1; distance <= listing->count; distance++) {
        size_t index = (listing->cursor + (direction > 0 ? distance : listing->count - distance)) % listing->count;
        if (!is_wanted(((const struct pairs *)listing)->rows.items[index], regex)) continue;
        listing->cursor = index;
        return true;
    }
    return false;
}

static void summarise(const struct listing *listing, struct row *row) {
    const struct pairs *self = (const struct pairs *)listing;
    row_add(row, STYLE_PLAIN, "%zu of %zu differ%s. ", self->differing_count, listing->count,
            self->differing_count == 1 ? "s" : "");
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        const char *label = self->comparison->labels[side], *other = self->comparison->labels[!side], *start = label;
        for (size_t i = 0; label[i] && label[i] == other[i]; i++) start = label[i] == '/' ? label + i + 1 : start;
        row_add(row, STYLE_PLAIN, "%c: %s  ", 'A' + side, start);
    }
}

static void pairs_free(struct listing *listing) {
    struct pairs *self = (struct pairs *)listing;
    for (int side = SIDE_A; side <= SIDE_B; side++) name_census_free(&self->names[side]);
    free(self->rows.items);
    page_release(self->page);
    free(self);
}

static const struct listing_class pairs_class = {draw_heading, draw, pick, summarise, pairs_free, NULL, find, describe};

// Copies and constants are listed only where they are to blame, are fetched, or are all that there is.
static gdbg_status *choose_rows(struct pairs *self, bool all) {
    const pair_list *pairs = &self->comparison->pairs;
    const struct pair *first = comparison_first(self->comparison);
    for (size_t i = 0; i < pairs->count; i++) {
        const struct pair *pair = pairs->items[i];
        const struct sample *a = pair->samples[SIDE_A];
        if (!pair_has_data(pair) || !pair_is_compared(pair)) continue;
        bool is_plumbing = a->carriage == CARRIES_COPY ? !pair_differs(pair) || pair->role != ROLE_ADDS
                                                       : a->fixed && !pair_differs(pair);
        if (all || !is_plumbing || pair == first || comparison_fetched(self->comparison, pair))
            TRY(VEC_PUSH(&self->rows, pair));
    }
    return NULL;
}

static gdbg_status *suit_rows(struct pairs *self) {
    size_t renamed = 0;
    for (size_t i = 0; i < self->rows.count; i++) {
        const struct pair *pair = self->rows.items[i];
        self->differing_count += pair_differs(pair);
        renamed += !has_same_name(pair->samples[SIDE_A]->tensor, pair->samples[SIDE_B]->tensor);
        for (int side = SIDE_A; side <= SIDE_B; side++) {
            const struct sample *sample = pair->samples[side];
            size_t rest = sample->iteration >= 0 || pair->after_run ? strlen(" #1000") : 0;
            columns_suit(&self->columns[side], edge_name_size(sample->tensor) + rest,
                         (struct cells){"", sample->summary});
            if (i % name_census_stride(self->rows.count) == 0)
                TRY(name_census_add(&self->names[side], bytes_of(edge_name(sample->tensor).stem)));
        }
    }
    self->names_agree = 4 * renamed <= self->rows.count;
    return NULL;
}

gdbg_status *pairs_new(struct shell *shell, struct page *page, struct listing **out) {
    struct pairs *self = NULL;
    TRY(NEW(self, 1));
    AUTO(listing) listing = &self->listing;
    *listing = (struct listing){&pairs_class, shell};
    self->page = page_retain(page);
    self->comparison = ((const struct pairs_topic *)page_topic(page).data)->comparison;
    TRY(choose_rows(self, false));
    if (!self->rows.count) TRY(choose_rows(self, true));
    if (!self->rows.count) return status_new(GDBG_NOT_FOUND, "no tensors were compared");
    TRY(suit_rows(self));
    listing->count = self->rows.count;
    listing->cursor = listing->count - 1;
    if (!find(listing, NULL, 1)) listing->cursor = 0;
    *out = STEAL(listing);
    return NULL;
}
