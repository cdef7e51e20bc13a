#include "runtime/kernels/math/elementwise.h"

#include <stdalign.h>

enum {
    BLOCK = 512, // elements of a repeated operand that are laid out at a time
    LARGEST_ELEMENT = 16,
    LONGEST_SHORT_ROW = 64, // rows up to this long are joined, since a call would cost more than the work
    ANY_INPUT = (1 << MOST_OPERANDS) - 1,
};

// Room for laying out one operand, and what is in it.
struct stage {
    alignas(64) char elements[BLOCK * LARGEST_ELEMENT];
    const char *source;
    size_t count;
};

// A rectangle of an operand. Within a row the elements either follow each other or repeat.
struct patch {
    const char *source;
    size_t rows, columns;
    size_t row_step, column_step;
};

static ALWAYS_INLINE void lay_out_sized(char *restrict to, const struct patch *patch, size_t size) {
    const size_t rows = patch->rows, columns = patch->columns, row_step = patch->row_step * size;
    const char *restrict from = patch->source;
    for (size_t row = 0; row < rows; row++, to += columns * size, from += row_step) {
        if (patch->column_step) {
            memcpy(to, from, columns * size);
        } else {
            for (size_t i = 0; i < columns; i++) memcpy(to + i * size, from, size);
        }
    }
}

CPU_CLONES static void lay_out(char *to, const struct patch *patch, size_t size) {
    switch (size) {
    case 1: lay_out_sized(to, patch, 1); break;
    case 2: lay_out_sized(to, patch, 2); break;
    case 4: lay_out_sized(to, patch, 4); break;
    case 8: lay_out_sized(to, patch, 8); break;
    default: lay_out_sized(to, patch, LARGEST_ELEMENT);
    }
}

// The elements of a patch as a dense array: where they are if they lie so, and otherwise on the stage.
static inline const void *dense_elements(struct stage *stage, const struct patch *patch, size_t size) {
    if (patch->column_step && (patch->rows == 1 || patch->row_step == patch->columns)) return patch->source;
    size_t count = patch->rows * patch->columns;
    if (stage->source != patch->source || stage->count < count) {
        lay_out(stage->elements, patch, size);
        stage->source = patch->source;
        stage->count = count;
    }
    return stage->elements;
}

struct job {
    const struct kernel_call *call;
    row_loop *loop;
    // With a plan, the result is cut into pieces: either several whole rows, or part of one.
    const struct broadcast *plan;
    size_t piece_sizes[2], piece_counts[MAX_RANK];
};

static struct row first_row(const struct kernel_call *call) {
    const struct elementwise_params *params = call->params;
    struct row row = {call->out[0]->data, .count = call->out[0]->count, .parameter = params ? params->parameter : 0};
    for (int i = 0; i < call->in_count; i++) row.in[i] = call->in[i]->data;
    return row;
}

static size_t grain_of(const struct kernel_call *call) {
    return call->def->variant == COST_CHEAP ? parallel_grain(1) : parallel_grain((size_t)call->def->variant);
}

static void compute_flat_tile(void *context, struct tile tile) {
    const struct job *job = context;
    const struct kernel_call *call = job->call;
    struct stage stages[MOST_OPERANDS];
    struct row row = first_row(call);
    size_t longest = tile.end - tile.begin, steps[MOST_OPERANDS] = {0};
    for (int i = 0; i < call->in_count; i++) {
        size_t size = dtype_size(call->in[i]->dtype);
        if (call->in[i]->count == row.count) {
            steps[i] = size;
            row.in[i] = (const char *)row.in[i] + tile.begin * size;
        } else {
            longest = MIN(longest, BLOCK);
            lay_out(stages[i].elements, &(struct patch){row.in[i], 1, longest}, size);
            row.in[i] = stages[i].elements;
        }
    }
    for (size_t at = tile.begin; at < tile.end; at += longest) {
        row.out = (char *)call->out[0]->data + at * dtype_size(call->out[0]->dtype);
        row.count = MIN(longest, tile.end - at);
        job->loop(&row);
        for (int i = 0; i < call->in_count; i++) row.in[i] = (const char *)row.in[i] + row.count * steps[i];
    }
}

static ALWAYS_INLINE gdbg_status *compute_flat(struct kernel_call *call, row_loop *loop, const struct shape *shape) {
    TRY(kernel_output_in_place(call, 0, shape, ANY_INPUT));
    struct row row = first_row(call);
    bool one_call = row.count <= parallel_grain(COST_SCALAR_MATH);
    for (int i = 0; i < call->in_count; i++) one_call &= call->in[i]->count == row.count;
    if (one_call)
        loop(&row);
    else
        parallel_for(call->pool, row.count, grain_of(call), compute_flat_tile, &(struct job){call, loop});
    return NULL;
}

gdbg_status *elementwise_flat(struct kernel_call *call, row_loop *loop, const struct shape *shape) {
    return compute_flat(call, loop, shape);
}

// The offset of the piece at `position` in an array with the given steps.
static inline size_t piece_offset(const struct job *job, const size_t *position, const size_t *steps) {
    size_t offset = position[0] * job->piece_sizes[0] * steps[0] + position[1] * job->piece_sizes[1] * steps[1];
    for (int axis = 2; axis < job->plan->rank; axis++) offset += position[axis] * steps[axis];
    return offset;
}

static void compute_pieces(void *context, struct tile tile) {
    const struct job *job = context;
    const struct kernel_call *call = job->call;
    const struct broadcast *plan = job->plan;
    size_t position[MAX_RANK] = {0}, out_steps[MAX_RANK] = {0}, rest = tile.begin, span = 1;
    for (int axis = 0; axis < plan->rank; axis++) {
        position[axis] = rest % job->piece_counts[axis];
        rest /= job->piece_counts[axis];
        out_steps[axis] = span;
        span *= plan->sizes[axis];
    }
    struct stage stages[MOST_OPERANDS];
    for (int i = 0; i < MOST_OPERANDS; i++) stages[i].source = NULL;
    struct row row = first_row(call);
    size_t out_size = dtype_size(call->out[0]->dtype);
    row.out = (char *)row.out + piece_offset(job, position, out_steps) * out_size;
    for (size_t piece = tile.begin; piece < tile.end; piece++) {
        size_t columns = MIN(job->piece_sizes[0], plan->sizes[0] - position[0] * job->piece_sizes[0]);
        size_t rows = MIN(job->piece_sizes[1], plan->sizes[1] - position[1] * job->piece_sizes[1]);
        for (int i = 0; i < call->in_count; i++) {
            size_t size = dtype_size(call->in[i]->dtype);
            const char *source = (const char *)call->in[i]->data + piece_offset(job, position, plan->steps[i]) * size;
            struct patch patch = {source, rows, columns, plan->steps[i][1], plan->steps[i][0]};
            row.in[i] = dense_elements(&stages[i], &patch, size);
        }
        row.count = rows * columns;
        job->loop(&row);
        row.out = (char *)row.out + row.count * out_size;
        for (int axis = 0; axis < plan->rank && ++position[axis] == job->piece_counts[axis]; axis++) position[axis] = 0;
    }
}

gdbg_status *elementwise_reshaped(struct kernel_call *call, row_loop *loop, const struct shape *const *shapes) {
    struct broadcast plan;
    TRY(broadcast_plan(shapes, call->in_count, &plan));
    TRY(kernel_output_in_place(call, 0, &plan.result, ANY_INPUT));
    if (call->out[0]->count == 0) return NULL;
    size_t columns = MIN(plan.sizes[0], BLOCK);
    size_t rows = columns <= LONGEST_SHORT_ROW ? MIN(BLOCK / columns, plan.sizes[1]) : 1;
    struct job job = {call, loop, &plan, .piece_sizes = {columns, rows}};
    size_t pieces = 1;
    for (int axis = 0; axis < plan.rank; axis++) {
        job.piece_counts[axis] = axis < 2 ? CEIL_DIV(plan.sizes[axis], job.piece_sizes[axis]) : plan.sizes[axis];
        pieces *= job.piece_counts[axis];
    }
    parallel_for(call->pool, pieces, grain_of(call) / (rows * columns), compute_pieces, &job);
    return NULL;
}

gdbg_status *elementwise_prepare(struct kernel_setup *setup) {
    struct elementwise_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->parameter = attr_float(setup->node, setup->def->data);
    return NULL;
}

gdbg_status *elementwise_compute(struct kernel_call *call) {
    row_loop *loop = (row_loop *)call->def->loop;
    const struct shape *shape = broadcast_plain_shape(call);
    if (shape) return compute_flat(call, loop, shape);
    const struct shape *shapes[MOST_OPERANDS] = {0};
    for (int i = 0; i < call->in_count; i++) shapes[i] = &call->in[i]->shape;
    return elementwise_reshaped(call, loop, shapes);
}

gdbg_status *same_shape_compute(struct kernel_call *call) {
    TRY(kernel_expect_same_shape(call, 0, 1));
    return elementwise_compute(call);
}

gdbg_status *same_size_compute(struct kernel_call *call) {
    if (call->in[0]->count != call->in[1]->count) TRY(kernel_expect_same_shape(call, 0, 1));
    return elementwise_flat(call, (row_loop *)call->def->loop, &call->in[0]->shape);
}

gdbg_status *clip_compute(struct kernel_call *call) {
    for (int bound = 1; bound <= 2; bound++) {
        if (call->in[bound]->shape.rank > 0) TRY(kernel_expect_same_shape(call, 0, bound));
    }
    return elementwise_compute(call);
}

struct equality_params {
    struct elementwise_params elementwise;
    bool answers_mismatch, answer;
};

gdbg_status *equality_prepare(struct kernel_setup *setup) {
    struct equality_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->answers_mismatch = !attr_bool(setup->node, "incompatible_shape_error");
    params->answer = node_is(setup->node, "NotEqual");
    return NULL;
}

gdbg_status *equality_compute(struct kernel_call *call) {
    const struct equality_params *params = call->params;
    struct shape shape;
    if (params->answers_mismatch && !status_ok(shape_broadcast(&call->in[0]->shape, &call->in[1]->shape, &shape)))
        return kernel_output_from(call, 0, SCALAR_SHAPE, &params->answer);
    return elementwise_compute(call);
}
