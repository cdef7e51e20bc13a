#include "src/precision/results.h"

#include <math.h>

#define NOISE_FACTOR 100 // by which more digits shrink what is only noise

gdbg_status *job_results_add(struct job_results *results, struct job_result result) {
    TRY(ALLOCATED(result.name = arena_string(&results->names, bytes_of(result.name))));
    TRY(VEC_PUSH(&results->list, result));
    tensor_retain(result.value);
    return NULL;
}

void job_results_free(struct job_results *results) {
    for (size_t i = 0; i < results->list.count; i++) tensor_release(results->list.items[i].value);
    free(results->list.items);
    arena_free(&results->names);
}

// A sequence may have another length, and then the results no longer line up.
static const gdbg_tensor *counterpart(const struct job_results *want, const struct job_results *got, size_t index) {
    bool matches =
        want->list.count == got->list.count && strcmp(want->list.items[index].name, got->list.items[index].name) == 0;
    const gdbg_tensor *value = matches ? got->list.items[index].value : NULL;
    return value && shape_equal(&value->shape, &want->list.items[index].value->shape) ? value : NULL;
}

void job_results_find_noise(struct job_results *results, const struct job_results *narrow,
                            const struct job_results *wide) {
    for (size_t i = 0; i < wide->list.count; i++) {
        const struct job_result *want = &wide->list.items[i];
        const gdbg_tensor *got = counterpart(wide, narrow, i);
        if (!result_is_learning(want) || !got) continue;
        struct vector_deviation lengths = vector_deviation_of(want->value, got, want->origin);
        results->list.items[i].is_noise = isfinite(lengths.got) && lengths.got >= NOISE_FACTOR * lengths.want;
    }
}

// Returns whether it fails.
static bool measure(const struct job_result *want, const gdbg_tensor *got, double tolerance, struct result_error *out) {
    *out = (struct result_error){want, INFINITY, {INFINITY, .shapes_differ = true}};
    if (!got) return true;
    out->elements = deviation_of(want->value, got);
    out->error = out->elements.error;
    if (want->kind == RESULT_OUTPUT) return out->error > tolerance;
    if (!isfinite(out->elements.got) && out->error > 0) return true;
    if (want->kind == RESULT_TALLY) return false;
    struct vector_deviation vector = out->vector = vector_deviation_of(want->value, got, want->origin);
    out->error = 0;
    if (want->is_noise || vector.want == 0 || !isfinite(vector.want)) return false;
    out->error = vector.apart / vector.want;
    return fabs(vector.got / vector.want - 1) > LENGTH_TOLERANCE || vector.cosine < LEAST_COSINE;
}

struct judgement job_results_judge(const struct job_results *want, const struct job_results *got, double tolerance) {
    struct judgement judgement = {0};
    for (size_t i = 0; i < want->list.count; i++) {
        const struct job_result *result = &want->list.items[i];
        struct result_error *worst = result_is_learning(result) ? &judgement.learning : &judgement.output, own;
        bool fails = measure(result, counterpart(want, got, i), tolerance, &own);
        if (result->kind == RESULT_TALLY && !fails) continue;
        bool is_worse = !worst->result || (fails == (worst->failures > 0) ? own.error > worst->error : fails);
        own.count = ++worst->count;
        own.failures = worst->failures += fails;
        if (is_worse) *worst = own;
    }
    return judgement;
}
