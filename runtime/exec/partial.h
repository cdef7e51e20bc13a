// A partial run is one run done in parts, each with some of the feeds and fetches, in which no node runs twice. This
// turns each part into an ordinary request: it is fed what earlier parts computed, and fetches what later ones need.
#pragma once

#include "runtime/exec/plan.h"

struct partial;

// `whole` names all that the parts may feed and fetch. It must have been planned without error.
MUST_USE gdbg_status *partial_new(const struct model *model, const struct run_request *whole, struct partial **out);
void partial_free(struct partial *partial);
DEFINE_AUTO(partial, partial_free)

struct part {
    struct run_request request; // its fetches start with those that were asked for
    gdbg_tensor *const *feeds;
};

// The part that `asked` comes to, which has no targets: those of the whole run with the last feed or fetch. It is
// valid until the next call, and nothing changes until it is committed.
MUST_USE gdbg_status *partial_prepare(struct partial *partial, const struct run_request *asked,
                                      gdbg_tensor *const *feeds, struct part *out);
// Takes in the results of the part that was prepared last.
void partial_commit(struct partial *partial, gdbg_tensor *const *results);
