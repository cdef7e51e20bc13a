// Where the debugger has stopped and why: the page of `run` and of every stepping command.
#pragma once

#include "src/debugger/queries.h"
#include "src/debugger/run_order.h"
#include "src/debugger/walk.h"
#include "src/page/page.h"

struct stop_style {
    size_t width;
    bool hints;                    // say what to type next
    const struct run_order *order; // that led here; NULL after stepping
    bool introduces_stepper;       // at a pause, name the commands that go on from there
};

MUST_USE gdbg_status *stop_view(struct debugger *debugger, const struct stop_style *style, struct page *page);

// The same JSON, but the rows show each fetch in full and nothing else.
MUST_USE gdbg_status *results_view(struct debugger *debugger, size_t width, struct page *page);

// Rows that follow a run's error: the failed node's inputs, and what can be done.
void failure_view(const struct debugger *debugger, struct page *page);

// The first page of a session.
MUST_USE gdbg_status *greeting_view(struct debugger *debugger, size_t width, struct page *page);

// A row for each of the first few inputs of the node that is next; `in_full`, for all, and the member `args` too.
MUST_USE gdbg_status *arguments_view(const struct debugger *debugger, bool in_full, struct page *page);
// What a walk executed on its way: rows to go before those of stop_view. Returns how many are its node's outputs.
size_t walk_view(const struct debugger *debugger, const struct walk *walk, struct page *page);
