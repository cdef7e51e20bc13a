// Follows blame through any op that gdbg can run, by experiment. The kernel is run with every bad input element made
// harmless, and then with some of them put back; those that spoil a blamed output element are to blame. Halving the
// range that is put back narrows them down, for as long as that is cheap.
#include "src/diagnosis/blame/follow.h"

#include "base/interrupt.h"
#include "runtime/tensor/convert.h"
#include "src/diagnosis/trace/influence.h"
#include "src/diagnosis/trace/probe.h"

#include <math.h>

enum {
    ELEMENTS_PER_INPUT = 1 << 19, // that the trials for one input may handle in all
    LEAST_TRIALS = 12,            // for an input that spoils elements that are not blamed, however large it is
};

// Marks on output elements.
enum {
    SOUGHT = 1,     // blamed, and not yet explained
    EXPLAINED = 2,  // by the kind of input that is being tried
    BAD_ANYWAY = 4, // with all inputs harmless
    SELF_MADE = 8,  // likewise, with the finite inputs as large as they were
};

struct kernel_trials {
    const struct trace_step *step;
    struct probe *probe;
    struct arena arena;
    uint8_t **marks; // for each output that is followed; else NULL
    bool uses_all;
    size_t size; // of the step, in elements
    uint8_t blame;
    struct trace_value *toward;

    // Of the search under way.
    int input;
    uint8_t kinds;
    size_t count;
};

static void kernel_trials_free(struct kernel_trials *trials) {
    probe_free(trials->probe);
    arena_free(&trials->arena);
}

// With `tamed`, large numbers are made small too, so that they cannot overflow and hide what the bad ones do.
static gdbg_status *make_harmless(struct kernel_trials *trials, double stand_in, bool tamed) {
    gdbg_tensor **inputs = probe_inputs(trials->probe);
    for (int i = 0; i < trials->step->input_count; i++) {
        const struct trace_value *value = trials->step->inputs[i];
        if (!value->bad && !(tamed && dtype_is_float(inputs[i]->dtype))) continue;
        TRY(tensor_unshare(&inputs[i]));
        for (size_t at = 0; at < inputs[i]->count; at++) {
            double number = tamed ? tensor_double_at(inputs[i], at) : 0;
            if (value->bad && value->elements[at])
                set_number(inputs[i], at, stand_in);
            else if (fabs(number) > 1)
                set_number(inputs[i], at, tame_number(number));
        }
    }
    return NULL;
}

// Returns false if the kernel fails. Sets `*spoiled` if a sought element is bad even so.
static bool run_baseline(struct kernel_trials *trials, uint8_t mark, bool *spoiled) {
    gdbg_tensor *const *outputs = probe_run(trials->probe);
    for (int slot = 0; outputs && slot < trials->step->output_count; slot++) {
        uint8_t *marks = trials->marks[slot];
        for (size_t i = 0; marks && i < outputs[slot]->count; i++) {
            marks[i] &= (uint8_t)~BAD_ANYWAY;
            if (!badness_at(outputs[slot], i)) continue;
            marks[i] |= mark;
            *spoiled |= marks[i] & SOUGHT;
        }
    }
    return outputs != NULL;
}

struct effect {
    bool hits, strays; // it spoils elements that are sought, and others
};

// Runs the kernel with the bad elements from `begin` to `end` put back.
static gdbg_status *try_range(struct kernel_trials *trials, size_t begin, size_t end, struct effect *out) {
    const struct trace_value *value = trials->step->inputs[trials->input];
    gdbg_tensor **input = &probe_inputs(trials->probe)[trials->input];
    AUTO(gdbg_tensor) harmless = tensor_retain(*input);
    TRY(tensor_unshare(input));
    size_t size = dtype_size(harmless->dtype);
    for (size_t i = begin; i < end; i++) {
        if (value->elements[i] & trials->kinds)
            memcpy(tensor_element(*input, i), tensor_element(value->tensor, i), size);
    }
    gdbg_tensor *const *outputs = probe_run(trials->probe);
    TRY(interrupt_check());
    trials->count++;
    *out = (struct effect){.hits = !outputs};
    for (int slot = 0; outputs && slot < trials->step->output_count; slot++) {
        uint8_t *marks = trials->marks[slot];
        if (!marks) out->strays |= outputs[slot] && badness_of_tensor(NULL, outputs[slot]);
        for (size_t i = 0; marks && i < outputs[slot]->count; i++) {
            if ((marks[i] & BAD_ANYWAY) || !badness_at(outputs[slot], i)) continue;
            *(marks[i] & SOUGHT ? &out->hits : &out->strays) = true;
            marks[i] |= EXPLAINED;
        }
    }
    tensor_replace(input, STEAL(harmless));
    return NULL;
}

// Sets `*found` if it blames anything in the range.
static gdbg_status *search(struct kernel_trials *trials, size_t begin, size_t end, bool *found) {
    struct trace_value *value = trials->step->inputs[trials->input];
    while (begin < end && !(value->elements[begin] & trials->kinds)) begin++;
    while (begin < end && !(value->elements[end - 1] & trials->kinds)) end--;
    struct effect effect = {0};
    if (begin < end) TRY(try_range(trials, begin, end, &effect));
    if (!effect.hits) return NULL;
    *found = true;
    size_t most = trials->uses_all && !effect.strays ? 0 : ELEMENTS_PER_INPUT / trials->size;
    bool in_a_half = false; // if not, the elements do it only together
    if (end - begin > 1 && trials->count < (effect.strays ? MAX(most, LEAST_TRIALS) : most)) {
        size_t middle = begin + (end - begin) / 2;
        TRY(search(trials, begin, middle, &in_a_half));
        TRY(search(trials, middle, end, &in_a_half));
    }
    for (size_t i = begin; i < end && !in_a_half; i++) {
        if (value->elements[i] & trials->kinds) blame_element(value, i, trials->blame, trials->toward);
    }
    return NULL;
}

// Sets `*left` if some element is still sought.
static gdbg_status *try_kinds(struct kernel_trials *trials, uint8_t kinds, bool *left) {
    const struct trace_step *step = trials->step;
    trials->kinds = kinds;
    for (trials->input = 0; trials->input < step->input_count; trials->input++) {
        const struct trace_value *input = step->inputs[trials->input];
        trials->count = 0;
        if (input->bad & kinds) TRY(search(trials, 0, input->tensor->count, &(bool){false}));
    }
    *left = false;
    for (int slot = 0; slot < step->output_count; slot++) {
        uint8_t *marks = trials->marks[slot];
        for (size_t i = 0; marks && i < step->outputs[slot]->tensor->count; i++) {
            if (marks[i] & EXPLAINED) marks[i] &= (uint8_t)~SOUGHT;
            *left |= marks[i] & SOUGHT;
        }
    }
    return NULL;
}

// What no one input explains was made here, or else by several together.
static gdbg_status *settle_the_rest(const struct kernel_trials *trials) {
    const struct trace_step *step = trials->step;
    bool together = false;
    for (int slot = 0; slot < step->output_count; slot++) {
        const uint8_t *marks = trials->marks[slot];
        struct trace_value *output = step->outputs[slot];
        for (size_t i = 0; marks && i < output->tensor->count; i++) {
            if ((marks[i] & SOUGHT) && (marks[i] & SELF_MADE)) blame_maker(output, i, output->elements[i]);
            together |= (marks[i] & SOUGHT) && !(marks[i] & SELF_MADE);
        }
    }
    for (int i = 0; together && i < step->input_count; i++)
        TRY(blame_all(step->inputs[i], BAD_ANY, trials->blame, trials->toward));
    return NULL;
}

static gdbg_status *mark_sought(struct kernel_trials *trials) {
    const struct trace_step *step = trials->step;
    TRY(ARENA_NEW(&trials->arena, trials->marks, step->output_count));
    for (int i = 0; i < step->input_count; i++) trials->size += step->inputs[i]->tensor->count;
    for (int slot = 0; slot < step->output_count; slot++) {
        struct trace_value *output = step->outputs[slot];
        if (!is_to_follow(output)) continue;
        TRY(ARENA_NEW(&trials->arena, trials->marks[slot], output->tensor->count));
        for (size_t i = 0; i < output->tensor->count; i++)
            trials->marks[slot][i] = output->elements[i] & BLAMED ? SOUGHT : 0;
        trials->size += output->tensor->count;
        trials->blame |= output->blame;
        if (!trials->toward) trials->toward = output;
    }
    return NULL;
}

gdbg_status *follow_by_trial(const struct kernel_registry *registry, const struct trace_step *step, bool *done) {
    enum { COST_OF_A_CALL = 256 }; // in elements
    SCOPED(kernel_trials) trials = {step, .uses_all = node_family(step->node) == FAMILY_PRODUCT,
                                    .size = COST_OF_A_CALL};
    TRY(probe_new(registry, step, (struct probe_options){0}, &trials.probe));
    if (!trials.probe) return NULL;
    TRY(mark_sought(&trials));
    bool spoiled = false, left = false;
    TRY(make_harmless(&trials, 1, false));
    if (!run_baseline(&trials, BAD_ANYWAY | SELF_MADE, &spoiled)) return NULL;
    // 1 suits most ops, but a mean must stay below its mean square. If the others are no better, it is back to 1.
    static const double stand_ins[] = {1, 0, 4, 1};
    for (size_t i = 0; spoiled && i < ARRAY_SIZE(stand_ins); i++) {
        spoiled = false;
        TRY(make_harmless(&trials, stand_ins[i], true));
        if (!run_baseline(&trials, BAD_ANYWAY, &spoiled)) return NULL;
    }
    TRY(try_kinds(&trials, BAD_NAN, &left));
    if (left) TRY(try_kinds(&trials, BAD_INF, &left));
    *done = true;
    return left ? settle_the_rest(&trials) : NULL;
}
