// What the runs of a job come to, and whether that is near enough to what they should.
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "src/precision/deviation.h"

// A gradient that is good for training may be far off at single elements, as when a ReLU flips. So gradients, and the
// changes to variables, are judged by their length and their direction.
#define LENGTH_TOLERANCE 0.25
#define LEAST_COSINE 0.5

struct job_result {
    const char *name;
    enum result_kind { RESULT_OUTPUT, RESULT_GRADIENT, RESULT_UPDATE, RESULT_TALLY } kind; // stakes.h
    uint64_t run;        // that fetched it; 0 for a variable after the last
    gdbg_tensor *value;  // owned
    gdbg_tensor *origin; // of a variable: its value before the first run, which is the debugger's; may be NULL
    bool is_noise;       // a gradient or an update that would be zero but for rounding
};

// A zeroed one is empty.
struct job_results {
    VEC(struct job_result) list;
    struct arena names;
};

// Copies the name and retains the value.
MUST_USE gdbg_status *job_results_add(struct job_results *results, struct job_result result);
void job_results_free(struct job_results *results);

// Marks the noise in `results`, given the same in a narrower type and in a wider one. `results` may be either.
void job_results_find_noise(struct job_results *results, const struct job_results *narrow,
                            const struct job_results *wide);

struct result_error {
    const struct job_result *result; // the wanted one; NULL if there is none of the kind
    double error;                    // of an output as in `elements`, and otherwise `vector.apart` over `vector.want`
    struct deviation elements;
    struct vector_deviation vector;
    size_t count, failures; // of all results of the kind
};

struct judgement {
    // The worst output, and the worst gradient or update. A tally counts as an output only if it is not finite.
    struct result_error output, learning;
    const char *failure; // why a run did not finish, or NULL
};

struct judgement job_results_judge(const struct job_results *want, const struct job_results *got, double tolerance);

static inline bool result_is_learning(const struct job_result *result) {
    return result->kind == RESULT_GRADIENT || result->kind == RESULT_UPDATE;
}

static inline bool judgement_passes(const struct judgement *judgement) {
    return !judgement->failure && !judgement->output.failures && !judgement->learning.failures;
}
