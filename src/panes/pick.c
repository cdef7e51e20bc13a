#include "src/panes/pick.h"

#include "runtime/state/variable.h"
#include "src/debugger/queries.h"
#include "src/job/find.h"
#include "src/layers/folds.h"

// The link's words are tried in turn, since flags may come before the name.
struct pick pick_from_link(struct shell *shell, const char *link) {
    const struct model *model = debugger_model(shell_debugger(shell));
    bool is_node = model_names_values(model) && bytes_start_with(bytes_of(link), bytes_of("ni "));
    for (const char *word = strchr(link, ' '); word; word = strchr(word + 1, ' ')) {
        const char *ends = word[1] == '"' ? "\"" : word[1] == '\'' ? "'" : " [";
        bool quoted = *ends != ' ';
        AUTO_FREE char *name = memory_string((struct bytes){word + 1 + quoted, strcspn(word + 1 + quoted, ends)});
        AUTO_FREE node_list nodes = {0};
        int slot = 0;
        if (name && (quoted || name[0] != '-') && status_ok(find_nodes(model, name, &nodes, is_node ? NULL : &slot)))
            return (struct pick){nodes.items[0], MAX(slot, 0), .is_value = strstr(link, " --now ") != NULL};
    }
    return (struct pick){0};
}

struct pick pick_from_grid(struct shell *shell, const struct grid *grid) {
    uint64_t time = 0;
    const char *link = grid_link(grid, &time);
    struct pick pick = link ? pick_from_link(shell, link) : (struct pick){0};
    const struct dump *dump = debugger_dump_at_hand(shell_debugger(shell));
    for (size_t i = 0; pick.node && dump && !pick.entry && i < dump->entries.count; i++) {
        const struct dump_entry *entry = &dump->entries.items[i];
        if (entry->time == time && edge_equal(entry->tensor, (struct edge){pick.node, pick.slot})) pick.entry = entry;
    }
    pick.is_value = pick.node && !time && !pick.entry && node_is_variable(pick.node);
    return pick;
}

struct pick pick_from_item(const struct fold_item *item) {
    const struct tensor_fold *fold = item->fold;
    const struct dump_entry *entry = fold ? fold->output : item->entry;
    if (fold && fold->bad_count && (!entry || stats_are_finite(&entry->stats))) entry = fold->worst;
    if (fold && !entry && fold->kind == FOLD_LAYER) entry = fold->worst;
    return entry ? (struct pick){entry->tensor.node, entry->tensor.slot, entry} : (struct pick){0};
}

bool pick_is_bad(struct pick pick) { return pick.is_bad || (pick.entry && !stats_are_finite(&pick.entry->stats)); }

static void write_name(struct pick pick, bool with_slot, struct text *out) {
    SCOPED(text) name = {0};
    tensor_write_name((struct edge){pick.node, with_slot ? pick.slot : -1}, &name);
    out->failed |= name.failed;
    text_add_word(out, text_string(&name));
}

void pick_write_node(struct pick pick, struct text *out) { write_name(pick, false, out); }

void pick_write_tensor(struct pick pick, struct text *out) {
    write_name(pick, !pick.is_value || pick.entry || !node_is_variable(pick.node), out);
}

void pick_write_execution(const struct shell *shell, struct pick pick, struct text *out) {
    const struct dump *dump = debugger_dump_at_hand(shell_debugger(shell));
    size_t earlier = 0, all = 0;
    for (size_t i = 0; pick.entry && dump && i < dump->entries.count; i++) {
        if (!edge_equal(dump->entries.items[i].tensor, pick.entry->tensor)) continue;
        earlier += &dump->entries.items[i] < pick.entry;
        all++;
    }
    // Without a number, a variable's name would mean its present value.
    if (all > 1 || (all && node_is_variable(pick.node))) text_printf(out, "-n %zu ", earlier);
    pick_write_tensor(pick, out);
}

// The name of a reference variable is that of a tensor of the run too.
void pick_write_value(const struct shell *shell, struct pick pick, struct text *out) {
    if (pick.is_value && !pick.entry && node_is_variable(pick.node) && pick.node->outputs[0].is_ref)
        text_add(out, "--now ");
    pick_write_execution(shell, pick, out);
}

void pick_write_toggle(const struct shell *shell, struct pick pick, struct text *out) {
    const struct breakpoint *breakpoint = debugger_breakpoint_at(shell_debugger(shell), pick.node);
    if (breakpoint) {
        text_printf(out, "delete %d", breakpoint->number);
    } else {
        text_add(out, "break ");
        pick_write_node(pick, out);
    }
}
