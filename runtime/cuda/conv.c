// Convolutions and their gradients. A 1x1 filter is a matrix product, and a depthwise one has too little arithmetic to
// gain from a library. The rest go to cuDNN, or to our own kernels where it has no engine that will do.
#include "runtime/cuda/conv_plan.h"
#include "runtime/cuda/kernels/kernels.h"

static bool is_pointwise(const struct conv_job *conv) {
    for (const struct window_axis *axis = conv->axes; axis < conv->axes + SPATIAL_AXES; axis++) {
        if (axis->size != 1 || axis->stride != 1 || axis->in != axis->out || axis->before) return false;
    }
    return conv->groups == 1;
}

static const struct device_fault *multiply_pixels(struct device_stream *stream, const struct device_job *job) {
    const struct conv_job *conv = &job->conv;
    size_t pixels = conv->batch, in = conv->channels, out = conv->out_channels;
    for (int i = 0; i < SPATIAL_AXES; i++) pixels *= (size_t)conv->axes[i].in;
    const struct product_job products[] = {
        [GOAL_RESULTS] = {false, false, pixels, out, in, .out = conv->results, conv->images, conv->filter},
        [GOAL_IMAGES] = {false, true, pixels, in, out, .out = conv->images, conv->results, conv->filter},
        [GOAL_FILTER] = {true, false, in, out, pixels, .out = conv->filter, conv->images, conv->results},
    };
    return stream_multiply(stream, &(struct device_job){JOB_PRODUCT, job->dtype, 1, .product = products[conv->goal],
                                                        job->keeps_denormals});
}

// A filter has too few elements to keep a GPU busy, and each has many terms. So those are shared out, and then added.
static const struct device_fault *sum_filter_grad(struct device_stream *stream, const struct device_job *job) {
    enum { LEAST_TERMS = 32, ENOUGH_THREADS = 1 << 18, MOST_SHARES = 1024 };
    size_t windows = job->conv.batch;
    for (int i = 0; i < SPATIAL_AXES; i++) windows *= (size_t)job->conv.axes[i].out;
    size_t shares = MIN(MIN(windows / LEAST_TERMS, ENOUGH_THREADS / job->count), MOST_SHARES);
    if (shares <= 1) return stream_run_kernel(stream, job);
    SCOPED(scratch) scratch = {&stream->allocator};
    struct device_job parts = *job, sum = *job;
    parts.count *= shares;
    CHECK(scratch_take(&scratch, parts.count * element_size(job->dtype), &parts.conv.filter));
    CHECK(stream_run_kernel(stream, &parts));
    sum.kind = JOB_FOLD;
    sum.fold =
        (struct fold_job){FOLD_SUM, false, job->conv.filter, parts.conv.filter, shares, job->count, shares, 1, 1};
    return stream_run_kernel(stream, &sum);
}

// The three arrays of a job, by the goal that writes each.
enum { CONV_ARRAYS = GOAL_FILTER + 1 };
static void list_arrays(struct conv_job *conv, struct job_array arrays[CONV_ARRAYS]) {
    arrays[GOAL_RESULTS] = (struct job_array){&conv->results, conv->batch * conv->out_channels};
    arrays[GOAL_IMAGES] = (struct job_array){&conv->images, conv->batch * conv->channels};
    arrays[GOAL_FILTER] = (struct job_array){&conv->filter, conv->channels / conv->groups * conv->out_channels};
    for (const struct window_axis *axis = conv->axes; axis < conv->axes + SPATIAL_AXES; axis++) {
        arrays[GOAL_RESULTS].count *= (size_t)axis->out;
        arrays[GOAL_IMAGES].count *= (size_t)axis->in;
        arrays[GOAL_FILTER].count *= (size_t)axis->size;
    }
    arrays[conv->goal].is_written = true;
}

// On our own kernels, which pass every NaN on and take any geometry and dtype.
static const struct device_fault *convolve_plainly(struct device_stream *stream, const struct device_job *job) {
    if (element_size(job->dtype) > 2)
        return (job->conv.goal == GOAL_FILTER ? sum_filter_grad : stream_run_kernel)(stream, job);
    struct device_job wide = *job;
    struct job_array arrays[CONV_ARRAYS];
    list_arrays(&wide.conv, arrays);
    return stream_run_widened(stream, convolve_plainly, &wide, arrays, CONV_ARRAYS);
}

// Few of cuDNN's engines promise to leave a NaN where it belongs. So if an operand or the result is not finite, our own
// kernels do the work again. The GPU decides that for itself, and the host does not wait.
static const struct device_fault *repeat_unless_finite(struct device_stream *stream, struct device_job job) {
    SCOPED(scratch) scratch = {&stream->allocator};
    struct tensor_stats *finding = NULL;
    CHECK(scratch_take(&scratch, sizeof *finding, (void **)&finding));
    CHECK(CUDA(cudaMemsetAsync, finding, 0, sizeof *finding, stream->queue));
    struct job_array arrays[CONV_ARRAYS];
    list_arrays(&job.conv, arrays);
    for (const struct job_array *array = arrays; array < arrays + CONV_ARRAYS; array++) {
        struct device_job check = {JOB_CHECK, job.dtype, array->count, .measure = {finding, *array->address}};
        CHECK(stream_run_kernel(stream, &check));
    }
    job.only_if_nan = finding;
    return convolve_plainly(stream, &job);
}

// How far the last window reaches past the images; negative if it stops short.
static int64_t overhang(const struct window_axis *axis) {
    return window_position(axis, axis->out - 1, axis->size - 1) + 1 - axis->in;
}

// cuDNN cannot leave out a window that fits.
static bool has_every_window(const struct conv_job *conv) {
    for (const struct window_axis *axis = conv->axes; axis < conv->axes + SPATIAL_AXES; axis++) {
        if (overhang(axis) <= -axis->stride) return false;
    }
    return true;
}

// Few of cuDNN's engines pad one side more than the other, so the difference is made part of the images.
static struct conv_problem problem_of(const struct device_job *job) {
    const struct conv_job *conv = &job->conv;
    struct conv_problem problem = {
        job->dtype,           conv->goal, (int64_t)conv->batch, (int64_t)conv->channels, (int64_t)conv->out_channels,
        (int64_t)conv->groups};
    for (int i = 0; i < SPATIAL_AXES; i++) {
        struct window_axis axis = conv->axes[i];
        int64_t past_end = overhang(&axis);
        // Padding at the end is of no account until there is enough of it for another window.
        if (axis.before < past_end || axis.before >= past_end + axis.stride) {
            int64_t after = MAX(past_end, 0), both = MIN(axis.before, after);
            axis.in += axis.before + after - 2 * both;
            axis.before = both;
        }
        problem.axes[i] = axis;
    }
    return problem;
}

// These two copy an operand from the job's layout to cuDNN's.
static struct device_job filter_copy(const struct device_job *job, const struct conv_problem *problem, void *theirs) {
    int64_t size = (int64_t)element_size(job->dtype), columns = problem->out_channels;
    int64_t rows = (int64_t)conv_problem_bytes(problem, OPERAND_FILTER) / size / columns;
    return (struct device_job){JOB_COPY, job->dtype, (size_t)(rows * columns),
                               .copy = {theirs,
                                        job->conv.filter,
                                        .element_size = (size_t)size,
                                        2,
                                        {columns, rows},
                                        {rows * size, size},
                                        {size, columns * size}}};
}

static struct device_job images_copy(const struct device_job *job, const struct conv_problem *problem, void *theirs) {
    struct device_job copy = {JOB_COPY, job->dtype, 1, .copy = {theirs, job->conv.images}};
    struct copy_job *box = &copy.copy;
    box->element_size = element_size(job->dtype);
    box->rank = SPATIAL_AXES + 2;
    int64_t to_step = (int64_t)box->element_size, from_step = to_step;
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        int64_t size = axis ? problem->channels : problem->batch, padded = size;
        if (axis >= 1 && axis <= SPATIAL_AXES) {
            size = job->conv.axes[axis - 1].in;
            padded = problem->axes[axis - 1].in;
            box->to += (job->conv.axes[axis - 1].before - problem->axes[axis - 1].before) * to_step;
        }
        box->sizes[axis] = size;
        box->to_steps[axis] = to_step;
        box->from_steps[axis] = from_step;
        copy.count *= (size_t)size;
        to_step *= padded;
        from_step *= size;
    }
    return copy;
}

static struct device_job reversed(struct device_job job) {
    const struct copy_job forward = job.copy;
    job.copy.to = (char *)forward.from;
    job.copy.from = forward.to;
    memcpy(job.copy.to_steps, forward.from_steps, sizeof forward.from_steps);
    memcpy(job.copy.from_steps, forward.to_steps, sizeof forward.to_steps);
    return job;
}

// What is to be done for one call of cuDNN.
struct staging {
    struct scratch scratch;
    void *operands[OPERAND_COUNT];
    struct device_job copy_back; // with a count of 0 if it writes the job's own array
};

static void staging_free(struct staging *staging) { scratch_free(&staging->scratch); }

static const struct device_fault *stage(struct device_stream *stream, const struct device_job *job,
                                        const struct conv_problem *problem, enum conv_operand operand,
                                        struct staging *staging) {
    static const enum conv_operand written[] = {
        [GOAL_RESULTS] = OPERAND_RESULTS, [GOAL_IMAGES] = OPERAND_IMAGES, [GOAL_FILTER] = OPERAND_FILTER};
    void **address = &staging->operands[operand];
    size_t bytes = conv_problem_bytes(problem, operand);
    bool is_padded = operand == OPERAND_IMAGES && memcmp(problem->axes, job->conv.axes, sizeof problem->axes) != 0;
    if (!is_padded && operand != OPERAND_FILTER) return scratch_align(&staging->scratch, (const void **)address, bytes);
    CHECK(scratch_take(&staging->scratch, bytes, address));
    struct device_job copy = is_padded ? images_copy(job, problem, *address) : filter_copy(job, problem, *address);
    if (operand == written[job->conv.goal]) {
        staging->copy_back = reversed(copy);
        return NULL;
    }
    if (is_padded) CHECK(CUDA(cudaMemsetAsync, *address, 0, bytes, stream->queue));
    return stream_run_kernel(stream, &copy);
}

static const struct device_fault *run_plan(struct device_stream *stream, const struct device_job *job,
                                           const struct conv_problem *problem, const struct conv_plan *plan) {
    SCOPED(staging) staging = {{&stream->allocator}, {job->conv.images, job->conv.filter, job->conv.results}};
    for (int i = 0; i < OPERAND_COUNT; i++) CHECK(stage(stream, job, problem, (enum conv_operand)i, &staging));
    CHECK(conv_plan_run(stream, plan, staging.operands));
    return staging.copy_back.count ? stream_run_kernel(stream, &staging.copy_back) : NULL;
}

const struct device_fault *stream_convolve(struct device_stream *stream, const struct device_job *job) {
    const struct conv_job *conv = &job->conv;
    if (is_pointwise(conv)) return multiply_pixels(stream, job);
    struct conv_problem problem = problem_of(job);
    const struct conv_plan *plan = NULL;
    if (!conv->depthwise && has_every_window(conv) && stream_suits_libraries(stream, job->dtype))
        CHECK(conv_plan_find(stream, &problem, &plan));
    if (!plan) return convolve_plainly(stream, job);
    CHECK(run_plan(stream, job, &problem, plan));
    return repeat_unless_finite(stream, *job);
}
