// One tensor in brief: its name, dtype, shape and health, as text and as a JSON TENSOR.
#pragma once

#include "dumps/format/dump.h"
#include "src/page/page.h"

// A tensor with its value, if it has one. `entry.tensor.node` is NULL for the result of an expression.
struct shown_tensor {
    struct dump_entry entry;
    int64_t iteration; // -1 outside loops
    bool is_variable;  // named without a slot
    gdbg_tensor *value;
};

// Measures `value`, which is borrowed and may be NULL for a variable that is not initialised.
struct shown_tensor shown_value(struct edge tensor, gdbg_tensor *value, struct thread_pool *pool);
// The same for a node of the debugger's model, with the device that its session has put it on.
struct debugger;
struct shown_tensor shown_live(const struct debugger *debugger, struct edge tensor, gdbg_tensor *value);
struct shown_tensor shown_entry(const struct dump_entry *entry);

// Its entry, with words for what a variant at hand holds if it has none yet. Those are kept in `storage`.
struct dump_entry shown_described(const struct shown_tensor *shown, struct text *storage);

// The members of a TENSOR object, with `value` if it is at hand: whole up to `most` elements, and else its corners.
void summary_json(struct json *json, const struct shown_tensor *shown, size_t most);
// Those of them that count bad elements and give the range, as far as they are known.
void health_json(struct json *json, const struct tensor_stats *stats, enum dump_detail detail);

// "loss/Log:0", linked to `pt`.
void row_add_tensor_name(struct row *row, const struct shown_tensor *shown);
// The same, but an output goes by its signature's key (edge_title).
void row_add_tensor_title(struct row *row, const struct shown_tensor *shown);
// A node's name, linked to `ni`.
void row_add_node_name(struct row *row, const struct node *node);
// The same, but linked to its value in that run, or with 0 the current one, if it has a value.
void row_add_node_with_value(struct row *row, const struct node *node, uint64_t run);
// "float32 [4,3]", or as much of that as is known.
void row_add_type(struct row *row, const struct dump_entry *entry);
// "2 nan, 1 -inf, -38.8 to 0", "0.5", "not initialised".
void row_add_health(struct row *row, const struct dump_entry *entry);
// "2 nan, 12 negative, 2 zero", or else the health.
void row_add_counts(struct row *row, const struct dump_entry *entry);
// "min -38.8 max 0 mean -6.7 std 8.3", if they are known.
void row_add_moments(struct row *row, const struct dump_entry *entry);
// "in encode, iteration 3"; nothing in the main graph outside loops.
void row_add_place(struct row *row, const struct node *node, int64_t iteration);
// "loss/Log:0  float32 [4,3]  ", then a few elements or else the health.
void row_add_summary(struct row *row, const struct shown_tensor *shown);
// The same without the name.
void row_add_value(struct row *row, const struct shown_tensor *shown);
