// The steps and the cells of recurrent layers.
#include "base/interrupt.h"
#include "runtime/blas/product.h"
#include "runtime/kernels/math/formulas.h"
#include "runtime/kernels/onnx/recurrent_attention/recurrent.h"
#include "runtime/tensor/strided.h"

enum {
    LEAST_GROUP = 6, // sequences that are stepped together: fewer take as long, since the weights must still be read
    MOST_GROUP = 48,
    STEPS_WORTH_TRANSPOSING = 4,
    LEAST_LARGE_STATE = 128,
};

// What one direction works with. Each matrix but the first two has a row for each sequence.
struct direction {
    const struct named_activation *activations;
    bool reversed;
    struct matrix weights;       // of the state: [hidden size, width]
    elem *inputs;                // each row of X times its weights
    elem *bias, *candidate_bias; // the sum of the two, but for what a GRU's reset gate multiplies
    const elem *peepholes;       // may be NULL
    elem *gates, *h;
    elem *c; // of a GRU, h times the reset gate
};

struct recurrence {
    const struct recurrent_layer *layer;
    size_t width; // of all gates
    size_t group_size, groups;
    struct multiplier multiplier;
    bool copies_weights; // of the state, transposing them
    elem *inputs;        // of all directions
    struct direction directions[2];
    gdbg_status *failures[2]; // of the layer's own product
};

// Cells

// The cell of one sequence at one step. Its gates start as the state times its weights.
struct cell_step {
    const struct recurrent_attrs *attrs;
    const struct direction *direction;
    size_t size;
    const elem *input;
    elem *gates, *h, *c;
};

// These three work on `count` gates from `first` on.
static ALWAYS_INLINE elem *add_input(const struct cell_step *cell, size_t first, size_t count) {
    elem *gates = cell->gates;
    const elem *input = cell->input, *bias = cell->direction->bias;
    for (size_t i = first * cell->size, end = i + count * cell->size; i < end; i++) gates[i] += input[i] + bias[i];
    return gates + first * cell->size;
}

static ALWAYS_INLINE void activate(const struct cell_step *cell, int function, size_t first, size_t count) {
    elem *gates = cell->gates + first * cell->size, limit = cell->attrs->clip;
    size_t size = count * cell->size;
    if (limit < INFINITY) {
        for (size_t i = 0; i < size; i++) gates[i] = clip(gates[i], -limit, limit);
    }
    TYPED(activation_apply)(&cell->direction->activations[function], gates, size);
}

static ALWAYS_INLINE void peep_and_activate(const struct cell_step *cell, size_t gate) {
    elem *gates = cell->gates + gate * cell->size;
    const elem *weights = cell->direction->peepholes + gate * cell->size, *c = cell->c;
    for (size_t i = 0, size = cell->size; i < size; i++) gates[i] += weights[i] * c[i];
    activate(cell, 0, gate, 1);
}

static void rnn_cell(const struct cell_step *cell) {
    add_input(cell, 0, 1);
    activate(cell, 0, 0, 1);
    memcpy(cell->h, cell->gates, cell->size * sizeof(elem));
}

CPU_CLONES static void lstm_cell(const struct cell_step *cell) {
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    size_t size = cell->size;
    elem *gates = add_input(cell, INPUT, 4), *c = cell->c, *h = cell->h;
    elem *input = gates, *output = gates + OUTPUT * size, *forget = gates + FORGET * size;
    const elem *candidate = gates + CANDIDATE * size;
    if (cell->direction->peepholes) {
        peep_and_activate(cell, INPUT);
        peep_and_activate(cell, FORGET);
    } else {
        activate(cell, 0, INPUT, 3);
    }
    activate(cell, 1, CANDIDATE, 1);
    if (cell->attrs->couples_gates) {
        for (size_t i = 0; i < size; i++) forget[i] = 1 - input[i];
    }
    INDEPENDENT_ITERATIONS for (size_t i = 0; i < size; i++) h[i] = c[i] = forget[i] * c[i] + input[i] * candidate[i];
    if (cell->direction->peepholes) peep_and_activate(cell, OUTPUT);
    TYPED(activation_apply)(&cell->direction->activations[2], h, size);
    for (size_t i = 0; i < size; i++) h[i] *= output[i];
}

enum { GRU_UPDATE, GRU_RESET, GRU_CANDIDATE };

// The update and reset gates. The candidate's product may be yet to come.
CPU_CLONES static void gru_gates(const struct cell_step *cell) {
    size_t size = cell->size;
    const elem *reset = add_input(cell, GRU_UPDATE, 2) + size, *bias = cell->direction->candidate_bias, *h = cell->h;
    elem *candidate = cell->gates + GRU_CANDIDATE * size, *reset_h = cell->c;
    activate(cell, 0, GRU_UPDATE, 2);
    if (cell->attrs->linear_before_reset) {
        for (size_t i = 0; i < size; i++) candidate[i] = reset[i] * (candidate[i] + bias[i]);
    } else {
        for (size_t i = 0; i < size; i++) reset_h[i] = reset[i] * h[i];
    }
}

CPU_CLONES static void gru_state(const struct cell_step *cell) {
    const elem *update = cell->gates, *candidate = add_input(cell, GRU_CANDIDATE, 1);
    elem *h = cell->h;
    activate(cell, 1, GRU_CANDIDATE, 1);
    for (size_t i = 0, size = cell->size; i < size; i++) h[i] = (1 - update[i]) * candidate[i] + update[i] * h[i];
}

// Steps

// The sequences that one thread takes through one direction.
struct sequence_group {
    const struct recurrence *job;
    size_t direction, begin, end;
    int worker;
};

static size_t length_of(const struct recurrent_layer *layer, size_t item) {
    return layer->lengths ? (size_t)layer->lengths[item] : layer->steps;
}

// Where a state lies in initial_h, Y_h and their like.
static size_t state_offset(const struct recurrent_layer *layer, size_t direction, size_t item) {
    size_t row =
        layer->attrs->batch_first ? item * layer->attrs->directions + direction : direction * layer->batch + item;
    return row * layer->hidden_size;
}

// Applies a cell to the sequences that have not ended, and keeps what it makes of their states in Y.
static void apply_cell(const struct sequence_group *group, size_t step, void (*cell)(const struct cell_step *)) {
    const struct recurrent_layer *layer = group->job->layer;
    const struct recurrent_attrs *attrs = layer->attrs;
    const struct direction *direction = &group->job->directions[group->direction];
    size_t size = layer->hidden_size, width = group->job->width;
    for (size_t item = group->begin; item < group->end; item++) {
        size_t length = length_of(layer, item);
        if (step >= length) continue;
        size_t time = direction->reversed ? length - 1 - step : step;
        size_t row = attrs->batch_first ? item * layer->steps + time : time * layer->batch + item;
        elem *h = direction->h + item * size;
        cell(&(struct cell_step){attrs, direction, size, direction->inputs + row * width,
                                 direction->gates + item * width, h, direction->c + item * size});
        if (!layer->y || cell == gru_gates) continue;
        size_t y_row = attrs->batch_first ? row * attrs->directions + group->direction
                                          : (time * attrs->directions + group->direction) * layer->batch + item;
        memcpy(tensor_element(layer->y, y_row * size), h, size * sizeof(elem));
    }
}

// Sets `count` gates from `first` on to `states` times their weights.
static void multiply_states(const struct sequence_group *group, const elem *states, size_t first, size_t count) {
    const struct recurrence *job = group->job;
    const struct direction *direction = &job->directions[group->direction];
    size_t size = job->layer->hidden_size;
    struct gemm gemm = {group->end - group->begin,
                        count * size,
                        size,
                        {states + group->begin * size, size},
                        matrix_from(direction->weights, 0, first * size, sizeof(elem)),
                        direction->gates + group->begin * job->width + first * size,
                        job->width};
    multiplier_run(&job->multiplier, group->worker, &gemm);
}

// With large weights every other step takes the gates backwards, and so starts with those that are still in the cache.
static void multiply_gates(const struct sequence_group *group, size_t step, size_t gates) {
    const elem *h = group->job->directions[group->direction].h;
    size_t at_once = group->job->layer->hidden_size < LEAST_LARGE_STATE ? gates : 1;
    for (size_t i = 0; i < gates; i += at_once) multiply_states(group, h, step % 2 ? gates - at_once - i : i, at_once);
}

static gdbg_status *take_step(const struct sequence_group *group, size_t step, struct arena *arena) {
    const struct recurrent_layer *layer = group->job->layer;
    const struct direction *direction = &group->job->directions[group->direction];
    enum recurrent_cell cell = layer->attrs->cell;
    bool resets_first = cell == CELL_GRU && !layer->attrs->linear_before_reset;
    if (layer->product) {
        arena_reset(arena);
        TRY(layer->product(&(struct core_env){.scratch = arena}, layer->call, RNN_R, group->direction, direction->h,
                           layer->batch, direction->gates));
    } else {
        multiply_gates(group, step, resets_first ? GRU_CANDIDATE : cell);
    }
    if (cell == CELL_GRU) apply_cell(group, step, gru_gates);
    if (resets_first) multiply_states(group, direction->c, GRU_CANDIDATE, 1);
    apply_cell(group, step, cell == CELL_LSTM ? lstm_cell : cell == CELL_GRU ? gru_state : rnn_cell);
    return NULL;
}

static gdbg_status *run_group(const struct sequence_group *group) {
    const struct recurrent_layer *layer = group->job->layer;
    const struct direction *direction = &group->job->directions[group->direction];
    SCOPED(arena) arena = {0};
    size_t steps = 0, size = layer->hidden_size;
    for (size_t item = group->begin; item < group->end; item++) steps = MAX(steps, length_of(layer, item));
    for (size_t step = 0; step < steps && !interrupt_is_pending(); step++) TRY(take_step(group, step, &arena));
    for (size_t item = group->begin; item < group->end; item++) {
        if (length_of(layer, item) == 0) continue; // its last states are zeros, whatever the first were
        size_t offset = state_offset(layer, group->direction, item);
        if (layer->y_h) memcpy(tensor_element(layer->y_h, offset), direction->h + item * size, size * sizeof(elem));
        if (layer->y_c) memcpy(tensor_element(layer->y_c, offset), direction->c + item * size, size * sizeof(elem));
    }
    return NULL;
}

static void run_groups(void *context, struct tile tile) {
    struct recurrence *job = context;
    for (size_t index = tile.begin; index < tile.end; index++) {
        size_t direction = index / job->groups, begin = index % job->groups * job->group_size;
        size_t end = MIN(begin + job->group_size, job->layer->batch);
        gdbg_status *failure = run_group(&(struct sequence_group){job, direction, begin, end, tile.worker});
        if (failure) job->failures[direction] = failure; // only a group of the whole batch can fail
    }
}

// Getting ready

static gdbg_status *start_state(const struct core_env *env, const struct recurrent_layer *layer, size_t direction,
                                int position, elem **out) {
    size_t size = layer->hidden_size;
    const elem *initial = argument_data(layer->call, position);
    TRY(SCRATCH_ZEROED(env, *out, layer->batch * size));
    for (size_t item = 0; initial && item < layer->batch; item++)
        memcpy(*out + item * size, initial + state_offset(layer, direction, item), size * sizeof(elem));
    return NULL;
}

static gdbg_status *read_biases(const struct core_env *env, struct recurrence *job, size_t index) {
    const struct recurrent_attrs *attrs = job->layer->attrs;
    struct direction *direction = &job->directions[index];
    size_t width = job->width, size = job->layer->hidden_size;
    TRY(SCRATCH_ZEROED(env, direction->bias, width + size));
    direction->candidate_bias = direction->bias + width;
    const elem *biases = argument_data(job->layer->call, RNN_B);
    if (!biases) return NULL;
    const elem *of_input = biases + index * 2 * width, *of_state = of_input + width;
    size_t summed = attrs->linear_before_reset ? width - size : width;
    for (size_t i = 0; i < width; i++) direction->bias[i] = i < summed ? of_input[i] + of_state[i] : of_input[i];
    memory_copy(direction->candidate_bias, of_state + summed, (width - summed) * sizeof(elem));
    return NULL;
}

static gdbg_status *apply_weights(const struct core_env *env, struct recurrence *job, size_t index) {
    const struct recurrent_layer *layer = job->layer;
    gdbg_tensor *const *in = layer->call->in;
    struct direction *direction = &job->directions[index];
    size_t rows = layer->steps * layer->batch, depth = layer->input_size, width = job->width, size = layer->hidden_size;
    direction->inputs = job->inputs + index * rows * width;
    if (layer->product) return layer->product(env, layer->call, RNN_W, index, in[RNN_X]->data, rows, direction->inputs);

    direction->weights = (struct matrix){tensor_element(in[RNN_R], index * width * size), size, true};
    if (job->copies_weights) {
        elem *copy = NULL;
        TRY(SCRATCH(env, copy, size * width));
        struct strided_box box = {2, {{(int64_t)size, (int64_t)width, 1}, {(int64_t)width, 1, (int64_t)size}}};
        strided_copy(env->pool, copy, direction->weights.data, sizeof(elem), &box);
        direction->weights = (struct matrix){copy, width};
    }
    struct matrix weights = {tensor_element(in[RNN_W], index * width * depth), depth, true};
    struct gemm gemm = {rows, width, depth, {in[RNN_X]->data, depth}, weights, direction->inputs, width};
    return product_run(&(struct product){ELEM_DTYPE, gemm, 1}, env->pool, env->scratch);
}

static gdbg_status *start_direction(const struct core_env *env, struct recurrence *job, size_t index) {
    const struct recurrent_layer *layer = job->layer;
    struct direction *direction = &job->directions[index];
    const elem *peepholes = argument_data(layer->call, RNN_PEEPHOLES);
    direction->activations = layer->attrs->activations[index];
    direction->reversed = layer->attrs->reversed || index == 1;
    direction->peepholes = peepholes ? peepholes + index * 3 * layer->hidden_size : NULL;
    TRY(SCRATCH(env, direction->gates, layer->batch * job->width));
    TRY(start_state(env, layer, index, RNN_INITIAL_H, &direction->h));
    TRY(start_state(env, layer, index, RNN_INITIAL_C, &direction->c));
    TRY(read_biases(env, job, index));
    return apply_weights(env, job, index);
}

gdbg_status *TYPED(recurrent_run)(const struct core_env *env, const struct recurrent_layer *layer) {
    size_t directions = layer->attrs->directions, batch = layer->batch;
    struct recurrence job = {layer, layer->attrs->cell * layer->hidden_size};
    size_t quarter = CEIL_DIV(batch * directions, 4);
    job.group_size = layer->product ? batch : MIN(MAX(quarter, LEAST_GROUP), MOST_GROUP);
    job.groups = CEIL_DIV(batch, job.group_size);
    job.group_size = CEIL_DIV(batch, job.groups);
    struct gemm largest = {job.group_size, job.width, layer->hidden_size, .b.transposed = true};
    TRY(multiplier_init(&job.multiplier, ELEM_DTYPE, &largest, env->pool, env->scratch));
    job.copies_weights =
        layer->steps >= STEPS_WORTH_TRANSPOSING && !multiplier_suits_transposed(&job.multiplier, &largest);
    AUTO(gdbg_tensor) inputs = NULL; // large, and a tensor's memory is used again by the next run
    TRY(tensor_new(ELEM_DTYPE, SHAPE((int64_t)directions, (int64_t)layer->steps, (int64_t)batch, (int64_t)job.width),
                   &inputs));
    job.inputs = inputs->data;
    for (size_t index = 0; index < directions; index++) TRY(start_direction(env, &job, index));
    size_t grain = parallel_grain(layer->steps * job.width * (layer->hidden_size + job.group_size));
    gdbg_status *status = parallel_try(env->pool, directions * job.groups, grain, run_groups, &job);
    for (size_t index = 0; index < directions; index++) {
        if (status)
            status_free(job.failures[index]);
        else
            status = job.failures[index];
    }
    return status;
}
