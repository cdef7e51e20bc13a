// The rows of an outline as a column of boxes, and the edges between them. An edge to the next box goes straight down;
// any other, such as a skip connection, runs in a lane beside the boxes.
#pragma once

#include "src/panes/outline.h"

enum { BOX_LINES = 3, MOST_LANES = 8 };
// Edges come in at a box's middle line, and leave at its last.
enum { ARRIVAL_LINE = 1, DEPARTURE_LINE = 2 };

enum wire_part {
    WIRE_UP = 1 << 0,
    WIRE_DOWN = 1 << 1,
    WIRE_TAP = 1 << 2, // it is joined to the box here
    WIRE_BAD = 1 << 3, // it carries NaN or Inf
};

struct box {
    size_t item;
    uint8_t from_above;                   // enum wire_part, or 0 if the box above is no input
    uint8_t lanes[BOX_LINES][MOST_LANES]; // lane 0 is the nearest
    size_t input_count, consumer_count;
    size_t undrawn; // inputs for which no lane was free
};

struct wire {
    size_t from, to; // boxes
    bool is_bad;
};

// A zeroed one is empty.
struct wiring {
    VEC(struct box) boxes;
    VEC(struct wire) wires; // in the order of `from`, and then of `to`
    size_t lane_count;
    size_t *item_boxes; // by item: the box that holds it, plus one; 0 for none
};

// Fills an empty one. The boxes are the closed folds and the tensors that show inside `top`, an open fold. Edges pass
// through the plumbing that the outline leaves out.
MUST_USE gdbg_status *wiring_build(struct wiring *wiring, const struct outline *outline, size_t top,
                                   const struct dump *dump);
void wiring_free(struct wiring *wiring);
