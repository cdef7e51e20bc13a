#include "src/diagnosis/trace/influence.h"

#include "base/interrupt.h"
#include "runtime/tensor/convert.h"
#include "src/diagnosis/trace/probe.h"

struct influence_search {
    struct probe *probe;
    int input, slot;
    size_t index; // in the output
};

static void influence_search_free(struct influence_search *search) { probe_free(search->probe); }

static gdbg_status *tame(gdbg_tensor **tensor) {
    if (!dtype_is_float((*tensor)->dtype)) return NULL;
    TRY(tensor_unshare(tensor));
    for (size_t i = 0; i < (*tensor)->count; i++) {
        double number = tensor_double_at(*tensor, i);
        if (fabs(number) > 1) set_number(*tensor, i, tame_number(number));
    }
    return NULL;
}

// Whether the output's element is NaN with NaN in those elements of the input. So it is taken to be if the kernel
// fails.
static gdbg_status *reaches(const struct influence_search *search, const size_t *elements, size_t count, bool *out) {
    gdbg_tensor **input = &probe_inputs(search->probe)[search->input];
    AUTO(gdbg_tensor) clean = tensor_retain(*input);
    if (count) TRY(tensor_unshare(input));
    for (size_t i = 0; i < count; i++) set_number(*input, elements[i], NAN);
    gdbg_tensor *const *outputs = probe_run(search->probe);
    const gdbg_tensor *result = outputs ? outputs[search->slot] : NULL;
    *out = !result || search->index >= result->count || (badness_at(result, search->index) & BAD_NAN);
    tensor_replace(input, STEAL(clean));
    return interrupt_check();
}

static int compare_strengths(const void *left, const void *right, void *strengths) {
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    double own = ((const double *)strengths)[a], other = ((const double *)strengths)[b];
    return own != other ? (own < other) - (own > other) : (a > b) - (a < b);
}

static gdbg_status *rank_elements(struct trace_value *value, struct influence_ranking ranking, size_t *order) {
    size_t count = value->tensor->count;
    AUTO_FREE double *strengths = NULL;
    TRY(NEW(strengths, count));
    for (size_t i = 0; i < count; i++) {
        order[i] = i;
        strengths[i] = ranking.strength(number_at((struct element){value, i}), ranking.context);
    }
    qsort_r(order, count, sizeof *order, compare_strengths, strengths);
    return NULL;
}

static gdbg_status *search_ranks(const struct influence_search *search, struct trace_value *value,
                                 struct influence_ranking ranking, size_t *index) {
    size_t too_few = 1, enough = value->tensor->count;
    AUTO_FREE size_t *order = NULL;
    TRY(NEW(order, enough));
    TRY(rank_elements(value, ranking, order));
    bool reached = false;
    TRY(reaches(search, order, enough, &reached));
    *index = NO_INDEX;
    if (!reached) return NULL;
    while (enough - too_few > 1) {
        size_t middle = too_few + (enough - too_few) / 2;
        TRY(reaches(search, order, middle, &reached));
        *(reached ? &enough : &too_few) = middle;
    }
    *index = order[enough - 1];
    return NULL;
}

gdbg_status *find_strongest_influence(const struct kernel_registry *registry, struct element output, int input,
                                      struct influence_ranking ranking, size_t *index) {
    const struct trace_step *step = output.value->step;
    SCOPED(influence_search) search = {.input = input, .index = output.index};
    while (step->outputs[search.slot] != output.value) search.slot++;
    if (*index == NO_INDEX || output.index == NO_INDEX) return NULL;
    TRY(probe_new(registry, step, (struct probe_options){0}, &search.probe));
    if (!search.probe) return NULL;
    for (int i = 0; i < step->input_count; i++) TRY(tame(&probe_inputs(search.probe)[i]));
    bool reached = false;
    TRY(reaches(&search, NULL, 0, &reached));
    if (!reached) TRY(reaches(&search, index, 1, &reached));
    return reached ? NULL : search_ranks(&search, step->inputs[input], ranking, index);
}
