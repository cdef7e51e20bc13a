#include "src/panes/diagram.h"

#include "base/number.h"
#include "src/debugger/queries.h"
#include "src/panes/preview.h"
#include "src/panes/wiring.h"

enum { WIDEST_BOX = 72, NARROWEST_BOX = 12, BAR_WIDTH = 7, VALUES_ROOM = 16, SHORTEST_OP = 8 };

struct diagram {
    struct listing listing;
    struct recorder *recorder; // keeps the dump
    const struct dump *dump;
    struct layer_map map;
    struct outline outline;
    size_t top; // the stage's item, or FOLDS_ROOT
    struct wiring wiring;
    size_t bad_count; // of the boxes
};

static const struct fold_item *item_in(const struct diagram *self, size_t box) {
    return outline_item(&self->outline, self->wiring.boxes.items[box].item);
}

static bool holds_bad(const struct fold_item *item) {
    return item->fold ? item->fold->bad_count > 0 : !stats_are_finite(&item->entry->stats);
}

// Puts the cursor on the box that holds an item, or on the first that the item holds.
static gdbg_status *rewire(struct diagram *self, size_t item) {
    self->listing.count = self->listing.cursor = 0;
    wiring_free(&self->wiring);
    TRY(wiring_build(&self->wiring, &self->outline, self->top, self->dump));
    self->listing.count = self->wiring.boxes.count;
    self->bad_count = 0;
    for (size_t i = 0; i < self->listing.count; i++) self->bad_count += holds_bad(item_in(self, i));
    while (item != FOLDS_ROOT && !self->wiring.item_boxes[item]) item = outline_item(&self->outline, item)->first_child;
    self->listing.cursor = MAX(self->wiring.item_boxes[item], 1) - 1;
    return NULL;
}

// Drawing

static enum style style_of_wire(uint8_t wire) { return wire & WIRE_BAD ? STYLE_BAD : STYLE_PLAIN; }

// Draws the lanes from the outermost in. Returns the wire that is joined to the box on this line, or 0.
static uint8_t add_lanes(const uint8_t *lanes, size_t count, bool arrives, struct row *row) {
    static const char *const joints[2][4] = {{" ", "╰", "╭", "├"}, {"─", "┴", "┬", "┼"}};
    uint8_t joined = 0;
    for (size_t lane = count; lane-- > 0;) {
        uint8_t wire = lanes[lane];
        if (wire && !(wire & WIRE_TAP)) {
            row_add(row, style_of_wire(wire), "│");
        } else {
            const char *joint = joints[joined != 0][wire & (WIRE_UP | WIRE_DOWN)];
            joined |= wire;
            row_add(row, style_of_wire(joined), "%s", joint);
        }
        row_add(row, style_of_wire(joined), "%s", !joined ? " " : lane == 0 && arrives ? "▶" : "─");
    }
    return joined;
}

static void add_border(struct row *row, enum style style, size_t column, const char *corner) {
    for (size_t width = row_width(row); width < column; width++) row_add(row, style, "─");
    row_add(row, style, "%s", corner);
}

// Its name, after those of the layers that the user has opened round it.
static void write_title(const struct diagram *self, const struct fold_item *item, struct text *out) {
    const struct fold_item *outer[BOX_LINES * MOST_LANES];
    size_t count = 0;
    for (outer[count++] = item; count < ARRAY_SIZE(outer) && item->parent != self->top;) {
        item = outline_item(&self->outline, item->parent);
        if (!item->fold->open) outer[count++] = item;
    }
    while (count--) {
        char suffix[12];
        struct bytes name = fold_item_name(outer[count], suffix);
        text_printf(out, "%.*s%s", BYTES_ARGS(name), count ? "/" : suffix);
    }
}

static void add_top(const struct diagram *self, size_t index, enum style border, size_t width, struct row *row) {
    const struct box *box = &self->wiring.boxes.items[index];
    const struct fold_item *item = item_in(self, index);
    size_t end = row_width(row) + width - 1;
    row_add(row, border, "┌─");
    row_add(row, box->from_above ? style_of_wire(box->from_above) : border, "%s", box->from_above ? "▼" : "─");
    row_add(row, border, "─ ");
    SCOPED(text) title = {0};
    write_title(self, item, &title);
    SCOPED(row) name = {0};
    enum style style = holds_bad(item) ? STYLE_BAD : item->fold ? STYLE_HEADING : STYLE_NAME;
    row_add(&name, index == self->listing.cursor ? STYLE_HIGHLIGHT : style, "%s", text_string(&title));
    if (item->fold) row_add(&name, STYLE_QUIET, " ▸");
    if (box->undrawn) row_add(&name, STYLE_QUIET, " (%zu more input%s)", box->undrawn, PLURAL(box->undrawn));
    row_add_fitted_name(row, NULL, &name, 0, width - strlen("+-v-  +"));
    row_add(row, border, " ");
    add_border(row, border, end, "┐");
}

// The op gives way first, then the bar and the values. A shape that does not fit is left out.
static void add_contents(const struct diagram *self, size_t index, size_t width, struct row *row) {
    struct fold_words words;
    struct cells cells = fold_item_cells(&self->outline.folds, item_in(self, index), &words);
    SCOPED(row) line = {0};
    row_add_cell_type(&line, cells, true);
    if (row_width(&line) > width) return;
    size_t aligned = MAX(row_width(&line), self->outline.table.columns.terse_type) + 2;
    row_pad(&line, aligned + BAR_WIDTH + 2 + VALUES_ROOM <= width ? aligned : row_width(&line) + 2);
    if (row_width(&line) + BAR_WIDTH + 2 + VALUES_ROOM <= width) {
        size_t end = row_width(&line) + BAR_WIDTH + 2;
        row_add_health_bar(&line, cells.entry, BAR_WIDTH);
        row_pad(&line, end);
    }
    row_add_cell_values(&line, cells, width - MIN(row_width(&line), width));
    size_t room = width - MIN(row_width(&line) + 2, width);
    if (room >= MIN(strlen(cells.op), SHORTEST_OP) && *cells.op) {
        SCOPED(row) op = {0};
        row_add(&op, STYLE_OP, "%s", cells.op);
        row_pad(&line, width - MIN(row_width(&op), room));
        row_add_clipped(&line, &op, room);
    }
    row_add_clipped(row, &line, width);
}

static enum style border_of(const struct fold_item *item) {
    if (holds_bad(item)) return STYLE_BAD;
    const struct dump_entry *entry = item->fold ? item->fold->output : item->entry;
    if (!entry || entry->detail != DETAIL_ALL || !dtype_is_float(entry->dtype)) return STYLE_QUIET;
    return entry->stats.zero > 1 && entry->stats.zero == stats_finite_count(&entry->stats) ? STYLE_WARNING : STYLE_GOOD;
}

static void draw(const struct listing *listing, size_t line, size_t width, struct row *row) {
    const struct diagram *self = (const struct diagram *)listing;
    size_t index = line / BOX_LINES, lanes = self->wiring.lane_count;
    const struct box *box = &self->wiring.boxes.items[index];
    line %= BOX_LINES;
    uint8_t joined = add_lanes(box->lanes[line], lanes, line == ARRIVAL_LINE, row);
    width = MAX(MIN(width - MIN(2 * lanes, width), WIDEST_BOX), NARROWEST_BOX);
    size_t end = 2 * lanes + width - 1;
    enum style border = border_of(item_in(self, index));
    if (line == ARRIVAL_LINE) {
        row_add(row, border, "│ ");
        add_contents(self, index, width - strlen("|  |"), row);
        row_pad(row, end);
        row_add(row, border, "│");
    } else if (line == DEPARTURE_LINE) {
        uint8_t below = index + 1 < listing->count ? box[1].from_above : 0;
        row_add(row, border, "%s─%s", joined ? "┴" : "└", below ? "┬" : "─");
        add_border(row, border, end, "┘");
    } else {
        add_top(self, index, border, width, row);
    }
}

// The listing

static struct pick pick(const struct listing *listing, size_t index) {
    return pick_from_item(item_in((const struct diagram *)listing, index));
}

static void summarise(const struct listing *listing, struct row *row) {
    const struct diagram *self = (const struct diagram *)listing;
    if (!listing->count) return;
    const struct box *box = &self->wiring.boxes.items[listing->cursor];
    size_t inputs = box->input_count, consumers = box->consumer_count, bad = self->bad_count;
    if (self->top)
        row_add(row, STYLE_PLAIN, "%.*s: ", BYTES_ARGS(outline_item(&self->outline, self->top)->fold->label));
    row_add(row, STYLE_PLAIN, "%zu box%s", listing->count, listing->count == 1 ? "" : "es");
    if (bad) row_add(row, STYLE_BAD, ", %zu with NaN or Inf", bad);
    row_add(row, STYLE_PLAIN, "; this has %zu input%s and %zu consumer%s", inputs, PLURAL(inputs), consumers,
            PLURAL(consumers));
}

static gdbg_status *walk(struct listing *listing, int direction, bool *handled) {
    struct diagram *self = (struct diagram *)listing;
    if (!listing->count) return NULL;
    size_t at = self->wiring.boxes.items[listing->cursor].item;
    if (direction < 0) at = outline_item(&self->outline, at)->parent;
    if (at == self->top || !outline_item(&self->outline, at)->fold) return NULL;
    outline_set_open(&self->outline, at, direction >= 0);
    *handled = true;
    return rewire(self, at);
}

gdbg_status *diagram_follow(struct listing *listing, int direction) {
    const struct diagram *self = (const struct diagram *)listing;
    size_t here = listing->cursor, best = 0;
    for (size_t i = 0; i < self->wiring.wires.count; i++) {
        struct wire wire = self->wiring.wires.items[i];
        if ((direction < 0 ? wire.to : wire.from) != here) continue;
        size_t there = direction < 0 ? wire.from : wire.to;
        size_t worth = MAX(here, there) - MIN(here, there) + (wire.is_bad ? listing->count : 0);
        if (worth > best) listing->cursor = there;
        best = MAX(best, worth);
    }
    return best ? NULL : status_new(GDBG_NOT_FOUND, "it has no %s here", direction < 0 ? "input" : "consumer");
}

bool diagram_is_on_layer(const struct listing *listing) {
    return listing->count && item_in((const struct diagram *)listing, listing->cursor)->fold;
}

static gdbg_status *describe(const struct listing *listing, size_t width, size_t height, struct page *page) {
    const struct diagram *self = (const struct diagram *)listing;
    if (listing->count)
        preview_describe_item(listing->shell, &self->outline.folds, self->wiring.boxes.items[listing->cursor].item,
                              width, height, page);
    return NULL;
}

static const struct outline *outline_of(const struct listing *listing) {
    return &((const struct diagram *)listing)->outline;
}

static void diagram_free(struct listing *listing) {
    struct diagram *self = (struct diagram *)listing;
    recorder_release(self->recorder);
    layer_map_free(&self->map);
    outline_free(&self->outline);
    wiring_free(&self->wiring);
    free(self);
}

static const struct listing_class diagram_class = {
    NULL, draw, pick, summarise, diagram_free, walk, .describe = describe, .outline = outline_of, .lines = BOX_LINES};

// Hidden plumbing stands for the next tensor that shows, which is most often what it serves.
static size_t find_centre(const struct diagram *self, struct pick centre) {
    const struct dump *dump = self->dump;
    size_t at = 0;
    while (
        centre.node && at < dump->entries.count &&
        (centre.entry ? &dump->entries.items[at] != centre.entry : dump->entries.items[at].tensor.node != centre.node))
        at++;
    for (size_t i = 0; i < dump->entries.count; i++) {
        size_t item = outline_find_entry(&self->outline, (at + i) % dump->entries.count);
        if (item != FOLDS_ROOT) return item;
    }
    return FOLDS_ROOT;
}

gdbg_status *diagram_new(struct shell *shell, struct pick centre, const struct listing *like, struct listing **out) {
    struct diagram *self = NULL;
    TRY(NEW(self, 1));
    AUTO(listing) listing = &self->listing;
    *listing = (struct listing){&diagram_class, shell};
    TRY(debugger_dump(shell_debugger(shell), &self->dump));
    self->recorder = debugger_hold_dump(shell_debugger(shell));
    TRY(layer_map_init(&self->map, self->dump->model));
    struct folding folding = {
        .layers = true, .passes = true, .is_midway = debugger_state(shell_debugger(shell)).in_run};
    TRY(outline_build(&self->outline, folding, &self->map, self->dump, NULL, self->dump->entries.count));
    const struct outline *model = like && like->class->outline ? like->class->outline(like) : NULL;
    size_t row =
        model && like->class != &diagram_class && like->count ? outline_item_at(model, like->cursor) : FOLDS_ROOT;
    if (row != FOLDS_ROOT && (!centre.node || outline_is_open(model, row))) { // to its beginning, not its output
        const struct dump_entry *first = outline_item(model, row)->entry;
        centre = (struct pick){first->tensor.node, first->tensor.slot, first};
    }
    size_t item = find_centre(self, centre);
    if (model && model->folds.folding.layers)
        TRY(outline_imitate(&self->outline, model));
    else if (centre.node)
        outline_reveal(&self->outline, item);
    for (size_t at = item; at != FOLDS_ROOT; at = outline_item(&self->outline, at)->parent) {
        const struct tensor_fold *fold = outline_item(&self->outline, at)->fold;
        if (fold && fold->kind == FOLD_STAGE) self->top = at;
    }
    outline_set_open(&self->outline, self->top, true);
    TRY(rewire(self, item));
    *out = STEAL(listing);
    return NULL;
}
