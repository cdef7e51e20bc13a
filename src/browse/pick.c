#include "src/browse/pick.h"

#include "src/commands/command.h"
#include "src/debugger/find.h"
#include "src/page/number.h"
#include "src/views/value_view.h"

#include <inttypes.h>

enum {
    LARGEST_PREVIEW = 1 << 20, // bytes
    ROOMY = 12,                // rows
};

// The link's words are tried in turn, since flags may come before the name.
struct pick pick_from_link(struct shell *shell, const char *link) {
    const struct model *model = debugger_model(shell->debugger);
    for (const char *word = strchr(link, ' '); word; word = strchr(word + 1, ' ')) {
        bool quoted = word[1] == '"';
        AUTO_FREE char *name =
            memory_string((struct bytes){word + 1 + quoted, strcspn(word + 1 + quoted, quoted ? "\"" : " [")});
        AUTO_FREE node_list nodes = {0};
        int slot = 0;
        if (name && name[0] != '-' && status_ok(find_nodes(model, name, &nodes, &slot)))
            return (struct pick){nodes.items[0], MAX(slot, 0)};
    }
    return (struct pick){0};
}

struct pick pick_from_grid(struct shell *shell, const struct grid *grid) {
    uint64_t time = 0;
    const char *link = grid_link(grid, &time);
    struct pick pick = link ? pick_from_link(shell, link) : (struct pick){0};
    const struct dump *dump = debugger_dump_at_hand(shell->debugger);
    for (size_t i = 0; pick.node && dump && !pick.entry && i < dump->entries.count; i++) {
        const struct dump_entry *entry = &dump->entries.items[i];
        if (entry->time == time && edge_equal(entry->tensor, (struct edge){pick.node, pick.slot})) pick.entry = entry;
    }
    return pick;
}

bool pick_is_bad(struct pick pick) { return pick.entry && !stats_are_finite(&pick.entry->stats); }

static void write_name(struct pick pick, bool with_slot, struct text *out) {
    SCOPED(text) name = {0};
    node_write_name(pick.node, &name);
    if (with_slot) text_printf(&name, ":%d", pick.slot);
    out->failed |= name.failed;
    text_add_word(out, text_string(&name));
}

void pick_write_node(struct pick pick, struct text *out) { write_name(pick, false, out); }

void pick_write_tensor(struct pick pick, struct text *out) { write_name(pick, true, out); }

void pick_write_execution(const struct shell *shell, struct pick pick, struct text *out) {
    const struct dump *dump = debugger_dump_at_hand(shell->debugger);
    if (pick.entry && dump) {
        size_t number = 0;
        for (const struct dump_entry *entry = dump->entries.items; entry < pick.entry; entry++)
            number += edge_equal(entry->tensor, pick.entry->tensor);
        text_printf(out, "-n %zu ", number);
    }
    pick_write_tensor(pick, out);
}

void pick_write_toggle(const struct shell *shell, struct pick pick, struct text *out) {
    const struct breakpoint *breakpoint = breakpoints_at(&shell->debugger->breakpoints, pick.node);
    if (breakpoint) {
        text_printf(out, "delete %d", breakpoint->number);
    } else {
        text_add(out, "break ");
        pick_write_node(pick, out);
    }
}

static gdbg_status *open_grid(struct shell *shell, struct pick pick, struct grid **out) {
    AUTO(gdbg_tensor) value = NULL;
    TRY(dump_read_tensor(debugger_dump_at_hand(shell->debugger), pick.entry, &value));
    struct shown_tensor shown = shown_entry(pick.entry);
    shown.value = value;
    return grid_new(&(struct value_topic){shown}, out);
}

static void describe_counts(const struct dump_entry *entry, struct page *page) {
    const struct tensor_stats *stats = &entry->stats;
    const struct {
        const char *name;
        uint64_t count;
        enum style style;
    } counts[] = {{"nan", stats->nan, STYLE_BAD}, {"-inf", stats->neg_inf, STYLE_BAD},
                  {"negative", stats->negative},  {"zero", stats->zero},
                  {"positive", stats->positive},  {"inf", stats->pos_inf, STYLE_BAD}};
    struct row *row = page_row(page);
    if (entry->detail != DETAIL_ALL || entry->dtype == DT_BOOL) {
        row_add_health(row, entry);
        return;
    }
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
        if (!counts[i].count) continue;
        if (row->text.size) row_add(row, STYLE_PLAIN, ", ");
        row_add(row, counts[i].style, "%" PRIu64 " %s", counts[i].count, counts[i].name);
    }
    if (stats_finite_count(stats) < 2) return;
    page_say(page, STYLE_PLAIN, "min %s, max %s, mean %s, std %s", NUMBER_BRIEF(stats->min), NUMBER_BRIEF(stats->max),
             NUMBER_BRIEF(stats->mean), NUMBER_BRIEF(stats->std));
}

static void describe_node(struct pick pick, struct page *page) {
    struct row *row = page_row(page);
    row_add(row, STYLE_OP, "%s", pick.node->op->name);
    row_add(row, STYLE_PLAIN, "(");
    for (int i = 0; i < MIN(pick.node->input_count, 8); i++) {
        if (i) row_add(row, STYLE_PLAIN, ", ");
        row_add_node_name(row, pick.node->inputs[i].node);
    }
    row_add(row, STYLE_PLAIN, "%s)", pick.node->input_count > 8 ? ", ..." : "");
}

static void describe_elements(struct shell *shell, struct pick pick, size_t width, size_t height, struct page *page) {
    if (pick.entry->size > LARGEST_PREVIEW && pick.entry->value == DUMP_STORED) {
        page_say(page, STYLE_QUIET, "%sB of elements: Enter opens them.", NUMBER_BYTES(pick.entry->size));
        return;
    }
    AUTO(grid) grid = NULL;
    AUTO(gdbg_status) problem = open_grid(shell, pick, &grid);
    if (problem) {
        page_say(page, STYLE_QUIET, "%s", problem->message);
        return;
    }
    grid_go_to_bad(grid, shell->debugger->notifier->interrupt);
    SCOPED(text) plane = {0};
    grid_write_plane(grid, &plane);
    if (plane.size || height > ROOMY) row_add(page_row(page), STYLE_QUIET, "%s", text_string(&plane));
    grid_draw(grid, width, height - MIN(page_row_count(page), height), page);
}

void pick_describe(struct shell *shell, struct pick pick, size_t width, size_t height, struct page *page) {
    const struct dump_entry *entry = pick.entry;
    struct row *row = page_row(page);
    if (!entry) {
        row_add_node_name(row, pick.node);
        describe_node(pick, page);
        return;
    }
    struct shown_tensor shown = shown_entry(entry);
    row_add_tensor_name(row, &shown);
    row_add(row, STYLE_PLAIN, "  ");
    row_add_type(row, entry);
    row_add_place(row, pick.node, shown.iteration);
    describe_node(pick, page);
    bool has_elements = entry->value == DUMP_STORED || entry->value == DUMP_OVER_LIMIT;
    if (!has_elements)
        row_add_health(page_row(page), entry);
    else if (dtype_is_numeric(entry->dtype) && dump_entry_count(entry) > 1)
        describe_counts(entry, page);
    if (has_elements) describe_elements(shell, pick, width, height, page);
}
