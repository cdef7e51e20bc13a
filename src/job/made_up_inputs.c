#include "src/job/made_up_inputs.h"

#include "runtime/tensor/convert.h"
#include "src/job/choices.h"
#include "src/job/graph_hints.h"
#include "src/job/input_purposes.h"
#include "src/job/named_sizes.h"
#include "src/values/value.h"

enum { LOOP_STEPS = 4, SAMPLE_RATE = 16000 };

struct planned_input {
    const struct declared_value *declared;
    struct input_purpose purpose;
    struct shape shape; // what it has, or is to have; a dimension that is still to be chosen is SHAPE_UNKNOWN
    bool is_given;      // by the user
};

struct input_plan {
    struct job *job;
    VEC(struct planned_input) inputs;
    struct named_sizes sizes;
    // Each may be NULL. A mask covers what is cached and the new tokens.
    const struct planned_input *tokens, *mask, *cache;
};

static void input_plan_free(struct input_plan *plan) {
    free(plan->inputs.items);
    named_sizes_free(&plan->sizes);
}

#define FOR_EACH_INPUT(plan)                                 \
    for (struct planned_input *input = (plan)->inputs.items; \
         input && input < (plan)->inputs.items + (plan)->inputs.count; input++)

static void find_sequence_inputs(struct input_plan *plan) {
    FOR_EACH_INPUT(plan) {
        enum input_use use = input->purpose.use;
        if (use == USE_CACHE && !plan->cache && input->shape.rank > input->purpose.axis) plan->cache = input;
        if (use == USE_KEEPING_MASK && !plan->mask && input->shape.rank == 2) plan->mask = input;
        bool is_better = !plan->tokens || (use == USE_ROWS && plan->tokens->purpose.use != USE_ROWS);
        if ((use == USE_ROWS || use == USE_UNKNOWN) && input->shape.rank >= 2 && is_better) plan->tokens = input;
    }
}

// `needed` may be NULL.
static gdbg_status *gather_inputs(struct input_plan *plan, const struct model *model, const node_list *needed) {
    SCOPED(consumers) consumers = {0};
    TRY(consumers_init(&consumers, model));
    TRY(named_sizes_init(&plan->sizes, model));
    for (size_t i = 0; i < model->inputs.count; i++) {
        struct planned_input input = {&model->inputs.items[i]};
        const struct node *node = input.declared->tensor.node;
        const struct feed *feed = job_find_feed(plan->job, input.declared->tensor);
        if (!feed && (!needed || !node_is_placeholder(node) || node->defect || !node_list_has(needed, node))) continue;
        TRY(input_purpose_of(input.declared, &consumers, &input.purpose));
        input.is_given = feed && !feed->made_up;
        input.shape = feed ? feed->value->shape : implied_shape(input.declared->tensor);
        input.shape.rank = MAX(input.shape.rank, 0);
        if (node->outputs[0].containers && !input.is_given) // the shapes in those are not kept
            input.shape = node->outputs[0].containers & CONTAINER_SEQUENCE ? *SHAPE(2, 1) : *SHAPE(1);
        if (feed && feed->batched) input.shape.dims[0] = MIN(input.shape.dims[0], plan->job->minibatch);
        TRY(VEC_PUSH(&plan->inputs, input));
    }
    find_sequence_inputs(plan);
    return NULL;
}

// Shapes

static const char *name_of(const struct planned_input *input, int axis) {
    return input->shape.rank == input->declared->shape.rank ? input->declared->dimension_names[axis] : NULL;
}

static int64_t size_of(const struct input_plan *plan, const struct planned_input *input, int axis) {
    return name_of(input, axis) && !input->is_given ? named_sizes_get(&plan->sizes, name_of(input, axis))
                                                    : input->shape.dims[axis];
}

static void adopt_shape(struct input_plan *plan, const struct planned_input *input) {
    for (int axis = 0; axis < input->shape.rank; axis++)
        named_sizes_set(&plan->sizes, name_of(input, axis), input->shape.dims[axis]);
}

static void choose_size(struct input_plan *plan, const struct planned_input *input, int axis, int64_t size) {
    named_sizes_set(&plan->sizes, name_of(input, axis), input->shape.dims[axis] < 0 ? size : input->shape.dims[axis]);
}

// The mask's length is the cache's and the tokens' together, so two of the three tell the other.
static void relate_lengths(struct input_plan *plan) {
    if (!plan->cache) return;
    int64_t total = plan->mask ? size_of(plan, plan->mask, 1) : SHAPE_UNKNOWN;
    int64_t fresh = plan->tokens ? size_of(plan, plan->tokens, 1) : SHAPE_UNKNOWN;
    const char *past_name = name_of(plan->cache, plan->cache->purpose.axis);
    if (fresh >= 0 && total >= fresh) named_sizes_set(&plan->sizes, past_name, total - fresh);
    choose_size(plan, plan->cache, plan->cache->purpose.axis, 0);
    if (!plan->tokens || !plan->mask) return;
    int64_t past = MAX(size_of(plan, plan->cache, plan->cache->purpose.axis), 0);
    total = size_of(plan, plan->mask, 1);
    if (total > past) named_sizes_set(&plan->sizes, name_of(plan->tokens, 1), total - past);
    choose_size(plan, plan->tokens, 1, PLAUSIBLE_SIZE);
    fresh = size_of(plan, plan->tokens, 1);
    named_sizes_set(&plan->sizes, name_of(plan->mask, 1), past + (fresh < 0 ? PLAUSIBLE_SIZE : fresh));
}

static bool is_batch(const struct planned_input *input, int axis) {
    const char *name = name_of(input, axis);
    if (name && strcasestr(name, "batch")) return true;
    return axis == 0 && !(name && (strcasestr(name, "seq") || strcasestr(name, "len") || strcasestr(name, "time")));
}

static int64_t usual_size(const struct planned_input *input, int axis) {
    if (input->purpose.use == USE_CACHE && axis == input->purpose.axis) return 0;
    return is_batch(input, axis) ? 1 : PLAUSIBLE_SIZE;
}

static void settle_shapes(struct input_plan *plan) {
    relate_lengths(plan);
    FOR_EACH_INPUT(plan) adopt_shape(plan, input);
    FOR_EACH_INPUT(plan) {
        for (int axis = input->shape.rank; axis-- > 0;) choose_size(plan, input, axis, usual_size(input, axis));
    }
    named_sizes_set_rest(&plan->sizes, 2); // those that only formulas use, such as "32*s0"
    FOR_EACH_INPUT(plan) {
        for (int axis = 0; axis < input->shape.rank; axis++) {
            int64_t size = size_of(plan, input, axis);
            if (size < 0) size = input->shape.dims[axis];
            input->shape.dims[axis] = size < 0 ? usual_size(input, axis) : size;
        }
    }
}

// Values

static int64_t past_length(const struct input_plan *plan) {
    return plan->cache ? plan->cache->shape.dims[plan->cache->purpose.axis] : 0;
}

// Along the first axis after the batch that the model leaves open.
static int64_t sequence_length(const struct input_plan *plan) {
    const struct planned_input *tokens = plan->tokens;
    if (!tokens) return 1;
    for (int axis = 0; axis < tokens->shape.rank && tokens->shape.rank == tokens->declared->shape.rank; axis++) {
        if (tokens->declared->shape.dims[axis] < 0 && !is_batch(tokens, axis)) return tokens->shape.dims[axis];
    }
    return tokens->shape.dims[1];
}

struct recipe {
    const char *meaning; // for struct feed
    int64_t first, step; // along the last axis
    bool is_random;      // then below `first`, if that is not 0
};

static struct recipe recipe_for(const struct input_plan *plan, const struct planned_input *input) {
    int64_t past = past_length(plan), length = sequence_length(plan);
    switch (input->purpose.use) {
    case USE_ROWS: return (struct recipe){"random ids that its table has", input->purpose.rows, .is_random = true};
    case USE_TOKEN_TYPES: return (struct recipe){"zeros, as token types"};
    case USE_POSITIONS: return (struct recipe){"consecutive positions", past, 1};
    case USE_KEEPING_MASK: return (struct recipe){"ones, as a mask that hides nothing", 1};
    case USE_HIDING_MASK: return (struct recipe){"zeros, as a mask that hides nothing"};
    case USE_CACHE:
        return (struct recipe){input->shape.dims[input->purpose.axis] ? NULL : "nothing, as an empty cache",
                               .is_random = true};
    case USE_LENGTHS: return (struct recipe){"the sequences' whole length", length};
    case USE_PAST_LENGTH: return (struct recipe){"the cache's length", past};
    case USE_TOTAL_LENGTH: return (struct recipe){"the length of the cache and the sequence", past + length};
    case USE_LAST_POSITION: return (struct recipe){"the last position", past + length - 1};
    case USE_SCALE: return (struct recipe){"ones, as scales", 1};
    case USE_SAMPLE_RATE: return (struct recipe){"16000, as a sample rate", SAMPLE_RATE};
    case USE_STEPS: return (struct recipe){"4, as the steps of a loop", LOOP_STEPS};
    default: return (struct recipe){.is_random = true};
    }
}

static gdbg_status *feed_input(const struct input_plan *plan, const struct planned_input *input) {
    struct edge tensor = input->declared->tensor;
    struct recipe recipe = recipe_for(plan, input);
    if (!recipe.meaning) return job_feed_filler(plan->job, tensor, &input->shape);
    AUTO(gdbg_tensor) value = NULL;
    TRY(value_parse("random", &(struct value_target){tensor.node->name, DT_FLOAT64, input->shape, plan->job->seed},
                    &value));
    double *numbers = value->data;
    size_t bits = dtype_bits(edge_dtype(tensor));
    int64_t largest = bits < 32 ? (1 << (bits - 1)) - 1 : INT32_MAX; // that its dtype is sure to hold
    int64_t row = input->shape.rank ? input->shape.dims[input->shape.rank - 1] : 1;
    for (size_t i = 0; i < value->count; i++) {
        int64_t number = recipe.is_random ? (int64_t)(numbers[i] * (double)recipe.first)
                                          : recipe.first + recipe.step * ((int64_t)i % row);
        numbers[i] = (double)MIN(number, largest);
    }
    AUTO(gdbg_tensor) converted = NULL;
    TRY(tensor_convert(value, edge_dtype(tensor), &converted));
    return job_feed_as(plan->job, (struct feed){tensor, converted, true, true, .meaning = recipe.meaning});
}

// `resized` is NULL, or one that is to have that shape.
static gdbg_status *make_up(struct job *job, const struct model *model, const node_list *needed,
                            const struct node *resized, const struct shape *shape) {
    SCOPED(input_plan) plan = {job};
    TRY(gather_inputs(&plan, model, needed));
    FOR_EACH_INPUT(&plan) {
        if (input->is_given) adopt_shape(&plan, input);
    }
    FOR_EACH_INPUT(&plan) {
        if (!shape || input->declared->tensor.node != resized) continue;
        for (int axis = 0; axis < shape->rank && shape->rank == input->shape.rank; axis++) {
            if (shape->dims[axis] != input->shape.dims[axis])
                named_sizes_set(&plan.sizes, name_of(input, axis), shape->dims[axis]);
        }
        input->shape = *shape;
    }
    settle_shapes(&plan);
    FOR_EACH_INPUT(&plan) {
        if (!input->is_given) TRY(feed_input(&plan, input));
    }
    return NULL;
}

gdbg_status *inputs_make_up(struct job *job, const struct model *model, const node_list *needed) {
    return make_up(job, model, needed, NULL, NULL);
}

gdbg_status *inputs_reshape(struct job *job, struct edge tensor, const struct shape *shape) {
    return make_up(job, tensor.node->graph->model, NULL, tensor.node, shape);
}
