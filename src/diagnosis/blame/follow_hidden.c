// Max pooling hides NaN: a window that holds nothing else gives the lowest finite number, which soon overflows. Such an
// overflow is no origin, so blame goes on along the huge values to what the pooling was given.
#include "src/diagnosis/blame/follow.h"

#include "base/interrupt.h"

#include <math.h>

static double magnitude_of(struct trace_value *value) {
    if (!value || !dtype_is_float(value_dtype(value)) || !value_tensor(value)) return 0;
    struct tensor_stats stats;
    tensor_measure(value->trace->pool, value->tensor, &stats);
    return stats_finite_count(&stats) ? fmax(-stats.min, stats.max) : 0;
}

static bool may_hide(const struct trace_step *step) {
    return first_bad_input(step) && node_math(step->node) == MATH_MAX_POOL;
}

// The input with the largest finite number, if even the square of that overflows.
static struct trace_value *huge_input(const struct trace_step *step) {
    struct trace_value *largest = NULL;
    double most = 0;
    for (int i = 0; i < step->input_count; i++) {
        double own = magnitude_of(step->inputs[i]);
        if (own <= most || own <= sqrt(largest_number(value_dtype(step->inputs[i])))) continue;
        largest = step->inputs[i];
        most = own;
    }
    return largest;
}

static gdbg_status *look_behind(struct trace_value *origin, bool *found) {
    enum { MOST_HOPS = 100 };
    struct trace_value *value = origin;
    for (int hop = 0; hop < MOST_HOPS; hop++) {
        TRY(interrupt_check());
        struct trace_value *before = value->copy_of ? value->copy_of : value->step ? huge_input(value->step) : NULL;
        if (!before) break;
        if (!before->blame) before->toward = value;
        value = before;
        if (!value->step || !may_hide(value->step) || magnitude_of(value) != largest_number(value_dtype(value)))
            continue;
        struct trace_value *hidden = first_bad_input(value->step);
        TRY(blame_all(hidden, hidden->bad & BAD_NAN ? BAD_NAN : BAD_NEG_INF, origin->made, value));
        if (hidden->blame) origin->made = 0;
        *found |= hidden->blame != 0;
        break;
    }
    return NULL;
}

gdbg_status *follow_hidden(struct trace *trace, bool *found) {
    bool possible = false;
    for (size_t i = 0; i < trace->steps.count; i++) {
        const struct trace_step *step = trace->steps.items[i];
        for (int slot = 0; possible && slot < step->output_count; slot++) {
            if (step->outputs[slot] && step->outputs[slot]->made) TRY(look_behind(step->outputs[slot], found));
        }
        possible |= may_hide(step);
    }
    return NULL;
}
