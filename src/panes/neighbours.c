#include "src/panes/neighbours.h"

#include "base/number.h"
#include "runtime/graph/consumers.h"
#include "runtime/graph/names.h"
#include "src/debugger/queries.h"
#include "src/views/columns.h"
#include "src/views/entry_index.h"

struct neighbour_row {
    struct pick pick;
    bool control;
};

struct neighbours {
    struct listing listing;
    struct entry_index executions;
    struct consumers consumers;

    VEC(struct neighbour_row) rows; // the inputs, the node's own outputs, and the consumers
    size_t first_own, first_consumer;
    struct columns columns;
    struct name_census names;
    VEC(const struct node *) trail; // the nodes that were walked through, so that the opposite key leads back
};

static gdbg_status *add_row(struct neighbours *self, struct edge tensor, const struct dump_entry *entry, bool control) {
    columns_suit(&self->columns, 0, (struct cells){"", .note = control ? "control edge" : "no value"});
    struct edge named = {tensor.node, tensor.node->output_count ? MAX(tensor.slot, 0) : -1};
    columns_suit(&self->columns, edge_name_size(named) + strlen("out +-> "),
                 (struct cells){tensor.node->op->name, entry});
    struct pick pick = {tensor.node, entry ? entry->tensor.slot : MAX(tensor.slot, 0), entry};
    return VEC_PUSH(&self->rows, (struct neighbour_row){pick, control});
}

static gdbg_status *add_own_rows(struct neighbours *self, struct pick centre) {
    const struct entry_index *executions = &self->executions;
    for (int slot = 0; slot < MAX(centre.node->output_count, 1); slot++) {
        struct edge tensor = {centre.node, slot};
        if (slot == centre.slot) self->listing.cursor = self->rows.count;
        TRY(add_row(self, tensor,
                    (slot <= centre.slot ? entry_index_before : entry_index_after)(executions, tensor, centre.entry),
                    false));
    }
    return NULL;
}

static gdbg_status *centre_on(struct neighbours *self, struct pick centre) {
    const struct node *node = centre.node;
    const struct entry_index *executions = &self->executions;
    self->rows.count = self->listing.count = self->listing.cursor = 0;
    for (int i = 0; i < node->input_count; i++)
        TRY(add_row(self, node->inputs[i], entry_index_before(executions, node->inputs[i], centre.entry), false));
    for (int i = 0; i < node->control_count; i++) TRY(add_row(self, (struct edge){node->controls[i]}, NULL, true));
    self->first_own = self->rows.count;
    TRY(add_own_rows(self, centre));
    self->first_consumer = self->rows.count;
    size_t count = 0;
    const struct neighbour *consumers = consumers_of(&self->consumers, node, &count);
    for (size_t i = 0; i < count; i++) {
        if (i && consumers[i].node == consumers[i - 1].node) continue;
        struct edge tensor = {consumers[i].node, -1};
        TRY(add_row(self, tensor, entry_index_after(executions, tensor, centre.entry), consumers[i].is_control));
    }
    self->listing.count = self->rows.count;
    return NULL;
}

// Among some rows: the one under the cursor, else the way back, else the first with NaN or Inf, else the first.
static size_t choose_row(const struct neighbours *self, size_t begin, size_t end) {
    if (self->listing.cursor >= begin && self->listing.cursor < end) return self->listing.cursor;
    for (size_t i = begin; i < end && self->trail.count; i++) {
        if (self->rows.items[i].pick.node == self->trail.items[self->trail.count - 1]) return i;
    }
    for (size_t i = begin; i < end; i++) {
        if (pick_is_bad(self->rows.items[i].pick)) return i;
    }
    return begin;
}

static gdbg_status *walk(struct listing *listing, int direction, bool *handled) {
    struct neighbours *self = (struct neighbours *)listing;
    if (!listing->count) return NULL;
    if (direction == 0 && listing->cursor < self->first_own) direction = -1;
    if (direction == 0 && listing->cursor < self->first_consumer) return NULL;
    size_t begin = direction < 0 ? 0 : self->first_consumer, end = direction < 0 ? self->first_own : listing->count;
    *handled = true;
    const struct node *here = self->rows.items[self->first_own].pick.node;
    if (begin == end)
        return status_new(GDBG_NOT_FOUND, "%s has no %s", here->name, direction < 0 ? "inputs" : "consumers");
    struct pick next = self->rows.items[choose_row(self, begin, end)].pick;
    if (self->trail.count && self->trail.items[self->trail.count - 1] == next.node)
        self->trail.count--;
    else
        TRY(VEC_PUSH(&self->trail, here));
    return centre_on(self, next);
}

static void draw_heading(const struct listing *listing, size_t width, struct row *row) {
    struct columns columns = columns_fit(((const struct neighbours *)listing)->columns, width);
    columns_draw_heading(&columns, "       tensor", row);
}

static const char *branch_of(const struct neighbours *self, size_t index) {
    if (index < self->first_own) return index == 0 ? " in ┌─ " : "    ├─ ";
    if (index < self->first_consumer) return "    ●  ";
    if (index == self->first_consumer) return index + 1 == self->rows.count ? "out └▸ " : "out ├▸ ";
    return index + 1 == self->rows.count ? "    └▸ " : "    ├▸ ";
}

static void draw(const struct listing *listing, size_t index, size_t width, struct row *row) {
    const struct neighbours *self = (const struct neighbours *)listing;
    const struct neighbour_row *neighbour = &self->rows.items[index];
    struct pick pick = neighbour->pick;
    bool own = index >= self->first_own && index < self->first_consumer;
    enum style style = pick_is_bad(pick) ? STYLE_BAD : own ? STYLE_HEADING : STYLE_NAME;
    SCOPED(row) name = {0};
    row_add(&name, own ? STYLE_HEADING : STYLE_QUIET, "%s", branch_of(self, index));
    struct edge named = {pick.node, pick.node->output_count && !neighbour->control ? pick.slot : -1};
    row_add(&name, style, "%s%s%s", neighbour->control ? "^" : "", EDGE_ARGS(named));
    struct columns columns = columns_fit(self->columns, width);
    const char *note = pick.entry ? NULL : neighbour->control ? "control edge" : "no value";
    columns_draw(&columns, &self->names, &name, 1, (struct cells){pick.node->op->name, pick.entry, .note = note}, row);
}

static struct pick pick(const struct listing *listing, size_t index) {
    return ((const struct neighbours *)listing)->rows.items[index].pick;
}

static void summarise(const struct listing *listing, struct row *row) {
    const struct neighbours *self = (const struct neighbours *)listing;
    if (!listing->count) return;
    size_t consumers = self->rows.count - self->first_consumer;
    const struct neighbour_row *own = &self->rows.items[self->first_own];
    row_add(row, STYLE_PLAIN, "%s", own->pick.node->name);
    row_add_place(row, own->pick.node, own->pick.entry ? dump_entry_iteration(own->pick.entry) : -1);
    row_add(row, STYLE_PLAIN, " has %zu input%s and %zu consumer%s", self->first_own, PLURAL(self->first_own),
            consumers, PLURAL(consumers));
}

static void neighbours_free(struct listing *listing) {
    struct neighbours *self = (struct neighbours *)listing;
    entry_index_free(&self->executions);
    consumers_free(&self->consumers);
    name_census_free(&self->names);
    free(self->rows.items);
    free(self->trail.items);
    free(self);
}

static const struct listing_class neighbours_class = {draw_heading, draw, pick, summarise, neighbours_free, walk};

static gdbg_status *count_names(struct neighbours *self, const node_list *nodes) {
    for (size_t i = 0; i < nodes->count; i += name_census_stride(nodes->count)) {
        const struct node *node = nodes->items[i];
        TRY(name_census_add(&self->names, bytes_of(edge_name((struct edge){node, node->output_count ? 0 : -1}).stem)));
    }
    return NULL;
}

// A fetch is where a walk towards the inputs would start.
static struct pick default_centre(const struct debugger *debugger, const edge_list *fetches) {
    if (fetches->count) return (struct pick){fetches->items[0].node, fetches->items[0].slot};
    const node_list *nodes = &debugger_model(debugger)->main.nodes;
    return (struct pick){nodes->count ? nodes->items[nodes->count - 1] : NULL};
}

gdbg_status *neighbours_new(struct shell *shell, struct pick centre, struct listing **out) {
    const struct debugger *debugger = shell_debugger(shell);
    const struct dump *dump = debugger_dump_at_hand(debugger);
    if (!centre.node && debugger_is_live(debugger))
        centre = default_centre(debugger, &debugger_job_in_view(debugger)->fetches);
    else if (!centre.node && dump)
        centre = default_centre(debugger, &dump->fetches);
    if (!centre.node) return status_new(GDBG_NOT_FOUND, "the graph has no nodes");
    struct neighbours *self = NULL;
    TRY(NEW(self, 1));
    AUTO(listing) listing = &self->listing;
    *listing = (struct listing){&neighbours_class, shell};
    TRY(entry_index_init(&self->executions, dump));
    TRY(consumers_init(&self->consumers, debugger_model(debugger)));
    TRY(count_names(self, &centre.node->graph->nodes));
    if (!centre.entry)
        centre.entry = entry_index_before(&self->executions, (struct edge){centre.node, centre.slot}, NULL);
    TRY(centre_on(self, centre));
    *out = STEAL(listing);
    return NULL;
}

struct pick neighbours_centre(const struct listing *listing) {
    return pick(listing, ((const struct neighbours *)listing)->first_own);
}
