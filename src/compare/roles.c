// Tells a node that adds error from one that passes it on, by following differences along the edges of side A.
#include "runtime/graph/node_traits.h"
#include "src/compare/steps.h"

#include <math.h>

// A node amplifies if its output is this many times further off than its inputs. Unless it was isolated, more than the
// second figure is taken for a fault of its own.
#define AMPLIFICATION 10.0
#define MOST_AMPLIFICATION 1000.0

// The difference that a sample carries. One that was not compared carries what flows into it.
struct role_flow {
    double error;
    double left; // what isolation could not take out of that
};

static struct role_flow flow_out_of(const struct pair *pair) {
    double error = pair->difference.relative;
    return (struct role_flow){error, pair->replaced ? 0 : pair->isolated ? pair->own : error};
}

static struct role_flow flow_into(const struct role_flow *flows, const struct sample *sample) {
    struct role_flow sum = {0};
    for (int i = 0; i < sample->input_count; i++) {
        struct role_flow flow = sample->inputs[i] ? flows[sample->inputs[i]->order] : sum;
        sum = (struct role_flow){fmax(sum.error, flow.error), fmax(sum.left, flow.left)};
    }
    return sum;
}

static bool makes_error(const struct comparison *comparison, const struct pair *pair, struct role_flow inflow) {
    if (pair->isolated && inflow.left <= pair->tolerance / AMPLIFICATION) return pair->own > pair->tolerance;
    return inflow.error == 0 || (!comparison->pairing.same_model && inflow.error <= pair->tolerance &&
                                 pair->difference.relative > MOST_AMPLIFICATION * inflow.error);
}

static enum role judge(const struct comparison *comparison, const struct pair *pair, struct role_flow inflow) {
    const struct sample *a = pair->samples[SIDE_A];
    if (pair_is_fed(pair)) return ROLE_ADDS;
    // Of an argument whose caller is not known.
    if (node_flow(a->tensor.node) == FLOW_ARGUMENT && !a->input_count) return ROLE_PASSES;
    if (makes_error(comparison, pair, inflow)) return ROLE_ADDS;
    bool grows = pair->difference.relative > AMPLIFICATION * inflow.error;
    return grows && !sample_only_moves(a) ? ROLE_AMPLIFIES : ROLE_PASSES;
}

gdbg_status *find_roles(struct comparison *comparison) {
    const sample_list *samples = &comparison->pairing.sides[SIDE_A].list;
    AUTO_FREE struct role_flow *flows = NULL;
    TRY(NEW(flows, samples->count));
    for (size_t i = 0; i < samples->count; i++) {
        const struct sample *a = samples->items[i];
        flows[i] = sample_is_compared(a) ? flow_out_of(a->pair) : flow_into(flows, a);
    }
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        struct pair *pair = comparison->pairs.items[i];
        const struct sample *a = pair->samples[SIDE_A];
        if (!pair_differs(pair)) continue;
        struct role_flow inflow = a->pair == pair ? flow_into(flows, a) : flows[a->order];
        pair->inherited = pair_is_fed(pair) ? 0 : inflow.error;
        pair->role = judge(comparison, pair, inflow);
    }
    return NULL;
}

// The rounding of 16-bit floats builds up with a model's depth. It counts where it reaches an output, or grows past
// this many times the tolerance.
#define MOST_DRIFT 4.0

static bool could_be_drift(const struct pair *pair) {
    const struct sample *a = pair->samples[SIDE_A];
    return pair->tolerance > BASE_RTOL && pair->isolated && pair->own <= pair->tolerance && !a->root->is_output &&
           pair->difference.relative <= MOST_DRIFT * pair->tolerance;
}

gdbg_status *find_drift(struct comparison *comparison) {
    if (comparison->pairing.rtol != RTOL_BY_DTYPE) return NULL;
    const sample_list *samples = &comparison->pairing.sides[SIDE_A].list;
    AUTO_FREE bool *follows_fault = NULL;
    TRY(NEW(follows_fault, samples->count));
    for (size_t i = 0; i < samples->count; i++) {
        const struct sample *a = samples->items[i];
        for (int k = 0; k < a->input_count; k++) follows_fault[i] |= a->inputs[k] && follows_fault[a->inputs[k]->order];
        if (!a->pair || !pair_differs(a->pair)) continue;
        a->pair->drifts = !follows_fault[i] && could_be_drift(a->pair);
        follows_fault[i] = !a->pair->drifts;
    }
    return NULL;
}
