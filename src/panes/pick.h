// The node or tensor under a cursor. It is valid until the debugger moves.
#pragma once

#include "src/commands/shell.h"
#include "src/panes/grid.h"

// A zeroed one is nothing.
struct pick {
    const struct node *node;
    int slot;
    const struct dump_entry *entry; // NULL if the node has computed nothing
    bool is_value, is_bad;          // without an entry: it is a variable or a weight, and one that holds NaN or Inf
};

// The node that a link such as "pt loss:0" or "ni loss" is about, if there is one.
struct pick pick_from_link(struct shell *shell, const char *link);
struct pick pick_from_grid(struct shell *shell, const struct grid *grid);
// A tensor of a tree. A fold stands for its output, or for what is bad inside it if that is not. A layer that has no
// output stands for its largest tensor.
struct fold_item;
struct pick pick_from_item(const struct fold_item *item);

// Whether it is known to hold NaN or Inf.
bool pick_is_bad(struct pick pick);

// Words for a command line: "loss", "loss:0" and "-n 2 loss:0".
void pick_write_node(struct pick pick, struct text *out);
void pick_write_tensor(struct pick pick, struct text *out);
void pick_write_execution(const struct shell *shell, struct pick pick, struct text *out);
// The same for `pt`, `hist` and `heat`, which can also be asked for a variable as it is now.
void pick_write_value(const struct shell *shell, struct pick pick, struct text *out);
// The command that sets a breakpoint on the node, or deletes the one that it has.
void pick_write_toggle(const struct shell *shell, struct pick pick, struct text *out);
