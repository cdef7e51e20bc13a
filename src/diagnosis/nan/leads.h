// One step of a trail: which of an op's operands did most to give its result a trait.
#pragma once

#include "src/diagnosis/nan/trail.h"

struct lead {
    struct element element; // without a value, the trail ends
    enum trait trait;
    const char *remark; // on the element before
};

// Zeroed but for `trail`, it is at the start.
struct lead_search {
    struct trail *trail;
    bool leaves_loop;       // at the next product, for the factor that is the same in every pass
    bool stops_at_products; // since the sum of many ordinary terms has no one cause
    bool is_example;        // the element is one of many that are alike
    bool has_measured;
    const double *usual_sizes;
};

// The element's value has a step that computed it.
MUST_USE gdbg_status *find_lead(struct lead_search *search, struct element element, enum trait trait, struct lead *out);

// How many times the largest of its tensor, when the program began, an element is. 0 if that is not known.
MUST_USE gdbg_status *times_usual_size(struct lead_search *search, struct element element, double *out);
