// What the files behind why_view.h share.
#pragma once

#include "src/views/why_view.h"

enum { NAME_COLUMN = 2, MOST_NAMED = 5 };

// A variable that was restored is first seen in run 1.
static inline uint64_t run_of(const struct trace_value *value) {
    return value->step ? value->step->run : value->injected ? value->trace->last_run : MAX(value->trace->first_run, 1);
}

static inline int64_t iteration_of(const struct trace_value *value) {
    return value->step ? value->step->iteration : -1;
}

static inline bool is_at_hand(struct element element) {
    return value_tensor(element.value) && element.index < element.value->tensor->count;
}

// why_view.c

void write_value_name(const struct trace_value *value, struct text *out);
void write_effect_name(const struct run_effect *effect, struct text *out);
struct row *indented_row(struct page *page);
void add_heading(struct page *page, const char *heading);
// Lists those that are cleared, or those that are not. Returns the first, or NULL if there is none.
const struct bystander *add_bystander_rows(const struct why_answer *answer, bool cleared, const char *heading,
                                           struct page *page);

// The node whose line of the user's program is shown: for a gradient, its forward op.
static inline const struct node *node_in_source(const struct verdict *verdict) {
    const struct node *forward = verdict->cause.forward;
    return forward && node_user_frame(forward) ? forward : value_maker(verdict->origins.items[0]);
}

// cure_view.c

void add_cures(const struct verdict *verdict, struct page *page);
// "With row 70 left out".
void write_cure_change(const struct cure *cure, struct text *out);

// all_clear_view.c

void all_clear_view(const struct why_answer *answer, struct page *page);
// The rows of the feeds that the searched runs had; none if they do not lie together, or are not dealt out.
struct row_range rows_covered(const struct why_answer *answer);

// why_json.c

void why_json(const struct why_answer *answer, struct json *json);
