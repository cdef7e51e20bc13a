#include "runtime/kernels/math/elementwise.h"

#include "runtime/graph/node_traits.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/move.h"

#include <assert.h>
#include <stdalign.h>

enum {
    BLOCK = 512, // elements of a repeated operand that are laid out at a time
    LARGEST_ELEMENT = 16,
    LONGEST_SHORT_ROW = 64, // rows up to this long are joined, since a call would cost more than the work
    ANY_INPUT = (1 << MOST_OPERANDS) - 1,
};

// Room for laying out one operand, and what is in it.
struct elementwise_stage {
    alignas(64) char elements[BLOCK * LARGEST_ELEMENT];
    const char *source;
    size_t count; // 0 while it is empty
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
static inline const void *dense_elements(struct elementwise_stage *stage, const struct patch *patch, size_t size) {
    if (patch->column_step && (patch->rows == 1 || patch->row_step == patch->columns)) return patch->source;
    size_t count = patch->rows * patch->columns;
    if (stage->count == 0 || stage->source != patch->source || stage->count < count) {
        lay_out(stage->elements, patch, size);
        stage->source = patch->source;
        stage->count = count;
    }
    return stage->elements;
}

// On tiny tensors, zeroing or copying a whole struct costs as much as the arithmetic. So the structs below are filled
// in place, and only as far as they are used.

struct elementwise_job {
    const struct kernel_call *call;
    row_loop *loop;
    // With a plan, the result is cut into pieces: either several whole rows, or part of one.
    struct broadcast plan;
    size_t piece_sizes[MAX_RANK], piece_counts[MAX_RANK];
};

static inline double parameter_of(const struct kernel_call *call) {
    const struct elementwise_params *params = call->params;
    return params ? params->parameter : 0;
}

static inline void set_parameters(struct element_row *row, const struct kernel_call *call) {
    const struct elementwise_params *params = call->params;
    row->parameter = parameter_of(call);
    row->second_parameter = params ? params->second_parameter : 0;
}

static gdbg_status *launch(const struct kernel_call *call, const struct shape *const *shapes) {
    struct element_row row;
    set_parameters(&row, call);
    return launch_elementwise(call, shapes, row.parameter, row.second_parameter);
}

static inline size_t grain_of(const struct kernel_call *call) {
    return call->def->variant == COST_CHEAP ? parallel_grain(1) : parallel_grain((size_t)call->def->variant);
}

// At most BLOCK elements at a time if an input is a single element to be repeated.
static ALWAYS_INLINE void compute_span(const struct kernel_call *call, row_loop *loop, size_t begin, size_t end) {
    struct elementwise_stage stages[MOST_OPERANDS];
    struct element_row row;
    set_parameters(&row, call);
    for (size_t at = begin; at < end; at += row.count) {
        row.out = tensor_element(call->out[0], at);
        row.count = end - at;
        for (int i = 0; i < call->in_count; i++) {
            const gdbg_tensor *input = call->in[i];
            if (input->count == call->out[0]->count) {
                row.in[i] = tensor_element(input, at);
                continue;
            }
            row.count = MIN(row.count, BLOCK);
            row.in[i] = stages[i].elements;
            if (at == begin)
                lay_out(stages[i].elements, &(struct patch){input->data, 1, row.count}, dtype_size(input->dtype));
        }
        loop(&row);
    }
}

static void compute_tile(void *context, struct tile tile) {
    const struct elementwise_job *job = context;
    compute_span(job->call, job->loop, tile.begin, tile.end);
}

// Work that overwrites an input cannot be given up for Ctrl-C.
static gdbg_status *compute_tiles(const struct kernel_call *call, size_t count, size_t grain, tile_fn *work,
                                  void *job) {
    bool in_place = false;
    for (int i = 0; i < call->in_count; i++) in_place |= call->in[i]->data == call->out[0]->data;
    if (!in_place && count > grain) return parallel_try(call->pool, count, grain, work, job);
    parallel_for(call->pool, count, grain, work, job);
    return NULL;
}

gdbg_status *elementwise_flat(struct kernel_call *call, row_loop *loop, const struct shape *shape) {
    TRY(kernel_output_in_place(call, 0, shape, ANY_INPUT));
    if (UNLIKELY(call->device)) return launch(call, NULL);
    size_t count = call->out[0]->count;
    if (count <= parallel_grain(COST_SCALAR_MATH))
        compute_span(call, loop, 0, count);
    else
        TRY(compute_tiles(call, count, grain_of(call), compute_tile, &(struct elementwise_job){call, loop}));
    return NULL;
}

// Finds the coordinates of a piece's first element, and returns its offset in the result.
static size_t locate_piece(const struct elementwise_job *job, size_t piece, size_t *position) {
    size_t offset = 0, span = 1;
    for (int axis = 0; axis < job->plan.rank; span *= job->plan.sizes[axis++]) {
        position[axis] = piece % job->piece_counts[axis] * job->piece_sizes[axis];
        piece /= job->piece_counts[axis];
        offset += position[axis] * span;
    }
    return offset;
}

static inline void next_piece(const struct elementwise_job *job, size_t *position) {
    for (int axis = 0; axis < job->plan.rank; position[axis++] = 0) {
        position[axis] += job->piece_sizes[axis];
        if (position[axis] < job->plan.sizes[axis]) return;
    }
}

static void compute_pieces(void *context, struct tile tile) {
    const struct elementwise_job *job = context;
    const struct kernel_call *call = job->call;
    const struct broadcast *plan = &job->plan;
    struct elementwise_stage stages[MOST_OPERANDS];
    for (int i = 0; i < MOST_OPERANDS; i++) stages[i].count = 0;
    assert(plan->rank >= 2 && call->in_count <= MOST_OPERANDS);
    size_t position[MAX_RANK];
    struct element_row row;
    set_parameters(&row, call);
    size_t at = locate_piece(job, tile.begin, position);
    for (size_t piece = tile.begin; piece < tile.end; piece++, at += row.count, next_piece(job, position)) {
        size_t columns = MIN(job->piece_sizes[0], plan->sizes[0] - position[0]);
        size_t rows = MIN(job->piece_sizes[1], plan->sizes[1] - position[1]);
        for (int i = 0; i < call->in_count; i++) {
            const size_t *steps = plan->steps[i];
            size_t offset = 0;
            for (int axis = 0; axis < plan->rank; axis++) offset += position[axis] * steps[axis];
            struct patch patch = {tensor_element(call->in[i], offset), rows, columns, steps[1], steps[0]};
            row.in[i] = dense_elements(&stages[i], &patch, dtype_size(call->in[i]->dtype));
        }
        row.out = tensor_element(call->out[0], at);
        row.count = rows * columns;
        job->loop(&row);
    }
}

gdbg_status *elementwise_reshaped(struct kernel_call *call, row_loop *loop, const struct shape *const *shapes) {
    struct elementwise_job job;
    job.call = call;
    job.loop = loop;
    TRY(broadcast_plan(shapes, call->in_count, &job.plan));
    TRY(kernel_output_in_place(call, 0, &job.plan.result, ANY_INPUT));
    if (UNLIKELY(call->device)) return launch(call, shapes);
    const size_t *sizes = job.plan.sizes;
    if (call->out[0]->count == 0) return NULL;
    size_t columns = MIN(sizes[0], BLOCK), rows = columns <= LONGEST_SHORT_ROW ? MIN(BLOCK / columns, sizes[1]) : 1;
    size_t pieces = 1;
    for (int axis = 0; axis < job.plan.rank; axis++) {
        job.piece_sizes[axis] = axis == 0 ? columns : axis == 1 ? rows : 1;
        job.piece_counts[axis] = CEIL_DIV(sizes[axis], job.piece_sizes[axis]);
        pieces *= job.piece_counts[axis];
    }
    return compute_tiles(call, pieces, grain_of(call) / (rows * columns), compute_pieces, &job);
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
    if (shape) return elementwise_flat(call, loop, shape);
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
    params->answer = node_math(setup->node) == MATH_NOT_EQUAL;
    return NULL;
}

gdbg_status *equality_compute(struct kernel_call *call) {
    const struct equality_params *params = call->params;
    struct shape shape;
    if (params->answers_mismatch && !status_ok(shape_broadcast(&call->in[0]->shape, &call->in[1]->shape, &shape)))
        return kernel_output_from(call, 0, SCALAR_SHAPE, &params->answer);
    return elementwise_compute(call);
}
