// What the files that show a comparison share.
#pragma once

#include "src/views/comparison_view.h"

#include <math.h>

extern const char *const role_names[];
extern const char *const evidence_names[EVIDENCE_COUNT];

// Where the worst element is, in A's layout.
static inline struct shape worst_index(const struct pair *pair) {
    struct shape shape = dump_entry_shape(pair->samples[SIDE_A]->summary);
    return shape_coordinates(&shape, pair->difference.index);
}

static inline bool is_whole_number(const struct difference *difference, int side) {
    long double value = difference->values[side];
    return difference->exact && value >= INT64_MIN && value <= UINT64_MAX && value == truncl(value);
}

bool has_same_name(struct edge a, struct edge b);

// The node to leave out of quantisation, in the plain model: the one that makes the tensor, or that takes a weight.
const struct sample *node_of_place(const struct quantised_place *place);

void write_comparison(struct json *json, const struct comparison *comparison);
// Nine columns for the greatest difference, or for a word if that is no number.
void row_add_max_difference(struct row *row, const struct difference *difference);
void row_add_role(struct row *row, enum role role);
// The name of a sample of side A, which leads to both sides' values if the style has links.
void add_compared_name(struct row *row, const struct sample *sample, const struct comparison_style *style);
void add_first_difference(const struct comparison *comparison, const struct comparison_style *style, struct page *page);
