// Two samples, one of each side, that are meant to be the same; and how far they are not.
#pragma once

#include "src/compare/record/difference.h"
#include "src/compare/record/layout.h"
#include "src/compare/record/samples.h"

enum { SIDE_A, SIDE_B };

// For floats that have been through no 16-bit type.
#define BASE_RTOL 1e-3
// In place of a tolerance: each pair's follows its dtypes.
#define RTOL_BY_DTYPE (-1.0)

// How a pair was found.
enum evidence {
    BY_NAME,
    BY_STRUCTURE, // the same op on paired inputs, or the same input of paired nodes
    BY_VALUE,
    BY_TRIAL,    // they differ, and with A's value in the place of B's what follows agrees
    BY_POSITION, // among the inputs or outputs
    EVIDENCE_COUNT,
};

// What a node has to do with a difference in its output.
enum role {
    ROLE_AGREES,
    ROLE_ADDS,      // it would differ even on the same inputs
    ROLE_AMPLIFIES, // it makes a small difference in its inputs much larger
    ROLE_PASSES,
};

struct pair {
    struct sample *samples[2];
    struct difference difference;
    struct layout layout;
    enum evidence evidence;
    double tolerance;
    double error;           // what pairing goes by: the relative difference, until a trial has found another
    struct pair *next_of_b; // once they are listed: another pair with the same sample of B
    bool settled;           // it stands, whatever follows from it
    bool after_run;         // it is a variable as the run left it

    // From trials.
    bool cures; // with A's value in the place of B's, the outputs agree
    bool isolated, replaced;
    bool drifts; // it is past the tolerance only by the rounding of many nodes, which is no difference
    double own;  // the relative difference when B's node is given A's inputs

    double inherited;            // the largest relative difference among its inputs
    const struct sample *origin; // the sample that does the harm, if only B has it
    enum role role;
};
typedef VEC(struct pair *) pair_list;

static inline const struct node *pair_node(const struct pair *pair, int side) {
    return pair->samples[side]->tensor.node;
}
// Not if either is a handle, or was not recorded. `pair` may be NULL.
static inline bool pair_has_data(const struct pair *pair) {
    return pair && pair->samples[SIDE_A]->summary && pair->samples[SIDE_B]->summary;
}
static inline bool pair_is_compared(const struct pair *pair) { return pair->difference.by != LIKENESS_UNKNOWN; }
static inline bool pair_differs(const struct pair *pair) {
    return pair->difference.relative > pair->tolerance && !pair->drifts;
}
static inline bool pair_is_fed(const struct pair *pair) {
    return pair->samples[SIDE_A]->fed || pair->samples[SIDE_B]->fed;
}

// Fill the sides, set the three fields after them, and zero the rest.
struct pairing {
    struct samples sides[2];
    double rtol;
    bool same_model;            // so that names are enough, and a node adds nothing unless it has state
    enum dtype state_narrowest; // of the 16-bit floats that updates of the variables have been through, or DT_INVALID

    pair_list outputs; // which are no sample's `pair`
    bool names_serve;  // both sides compute tensors of just the same names
    bool layouts_vary; // the dialects differ, or the layouts of the feeds
    struct arena arena;
};
void pairing_free(struct pairing *pairing);

// What a float that has been through that dtype may be off by, unless the user says.
double default_tolerance(enum dtype narrowest);
double samples_default_tolerance(const struct sample *a, const struct sample *b);

// Measures a pair that no sample knows of yet. Without a `layout`, it finds the best.
MUST_USE gdbg_status *pair_new(struct pairing *pairing, struct sample *const samples[2], enum evidence evidence,
                               const struct layout *layout, struct pair **out);
// Makes it the pair of A's sample, and of B's unless that has one.
void pair_adopt(struct pair *pair);
void pair_dissolve(struct pair *pair);
// Both at once, in the layout that the sides allow. Does nothing if the two cannot be meant to hold the same numbers.
MUST_USE gdbg_status *pair_up(struct pairing *pairing, struct sample *a, struct sample *b, enum evidence evidence);

// Compares a new value of B's sample with A's. Leaves `*out` alone if A has only a summary.
MUST_USE gdbg_status *pair_compare_value(const struct pairing *pairing, const struct pair *pair, gdbg_tensor *b,
                                         struct difference *out);
// The value of one side in the other's layout; NULL if there is only a summary.
MUST_USE gdbg_status *pair_value_for(const struct pairing *pairing, const struct pair *pair, int other,
                                     gdbg_tensor **out);

// The first node that takes a sample and does more than carry it, or NULL.
const struct sample *sample_first_user(const struct sample *sample);
// How far apart their ranges, means and deviations are, against their magnitude. Infinite if the sizes differ.
double summaries_apart(const struct sample *a, const struct sample *b);
// Whether the two nodes compute the same function, perhaps with other attributes or in another dialect.
bool same_function(const struct sample *a, const struct sample *b);
// Whether they have the same op and the same attributes, dtypes and functions aside.
bool nodes_are_alike(const struct node *a, const struct node *b);
// Whether an attribute is written differently in two nodes of one op. If so, `texts` has the two forms.
bool attribute_differs(const struct node *const nodes[2], const char *name, struct text texts[2]);
