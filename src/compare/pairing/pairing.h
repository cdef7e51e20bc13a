// Finds which sample of B each of A's stands for.
//
// Two tensors that agree may be paired on any evidence. Two that differ may be a fault, or two ways to compute the same
// result, as when a scale has been folded into the weights. So they are paired on trial, and stay so only if the nodes
// that take them bear that out (prune.c). The outputs never pair by value, and are always compared.
#pragma once

#include "src/compare/pairing/pair.h"

// Sets each sample's `pair`, and the pairing's `outputs` from the two sides' fetches.
MUST_USE gdbg_status *find_pairs(struct pairing *pairing, const edge_list *const fetches[2]);

// Takes in a pair that was found some other way, and what follows from it.
MUST_USE gdbg_status *settle_pair(struct pairing *pairing, struct pair *pair);

// Dissolves the pairs whose `error` is past their tolerance and that nothing bears out. The `lenient` also keeps
// namesakes, and inputs of different ops, that lead to a difference.
void prune_pairs(struct pairing *pairing, bool lenient);

// Pairs that might be, among the unpaired samples that lead to a difference: in A's order, and with each of A's the
// latest of B's first. None is adopted.
MUST_USE gdbg_status *find_pairs_to_try(struct pairing *pairing, const sample_list unpaired[2], size_t enough,
                                        pair_list *out);

// The tensor of `model` that has the name, or the signature's key, of another model's. Its node is NULL if none has.
struct edge counterpart_by_name(const struct model *model, struct edge tensor);
// A tensor's place among the inputs or outputs that its model declares, or SIZE_MAX.
size_t declared_position(struct edge tensor, bool is_output);

// The steps of find_pairs.

// Sets `namesake`, `has_telling_name` and `names_serve`.
MUST_USE gdbg_status *find_namesakes(struct pairing *pairing);
MUST_USE gdbg_status *pair_agreeing_namesakes(struct pairing *pairing);
MUST_USE gdbg_status *pair_feeds(struct pairing *pairing);
MUST_USE gdbg_status *pair_outputs(struct pairing *pairing, const edge_list *const fetches[2]);
MUST_USE gdbg_status *find_users(struct samples *samples);
// From inputs to the nodes that take them; `with_names`, a namesake will do where that finds nothing.
MUST_USE gdbg_status *pair_forwards(struct pairing *pairing, bool with_names);
// From outputs and nodes to their inputs.
MUST_USE gdbg_status *pair_backwards(struct pairing *pairing);
MUST_USE gdbg_status *pair_by_value(struct pairing *pairing);
// Whether the two, or what they carry, are paired with each other.
bool samples_correspond(const struct sample *a, const struct sample *b);
// Whether one side's quantisation stands in for the other's activation, whose bounds are the ends of its range.
bool is_clamp_pair(const struct pair *pair);
