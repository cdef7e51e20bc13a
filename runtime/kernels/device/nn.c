// Matrix products, convolutions and pooling on a device.
#include "runtime/blas/product.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/nn/conv.h"
#include "runtime/kernels/nn/pooling.h"

static struct product_place place_of(const struct product *product, size_t index) {
    if (product->places) return product->places[index];
    return (struct product_place){index * product->step.a, index * product->step.b, index * product->step.out};
}

// Makes a job of the products from `first` on whose operands are evenly spaced.
static void take_even_run(const struct product *product, size_t first, struct device_job *job) {
    struct product_place start = place_of(product, first);
    job->product.a_step = job->product.b_step = 0;
    for (job->count = 1; first + job->count < product->count; job->count++) {
        struct product_place next = place_of(product, first + job->count);
        if (job->count == 1 && next.a >= start.a && next.b >= start.b) {
            job->product.a_step = next.a - start.a;
            job->product.b_step = next.b - start.b;
        }
        if (next.a != start.a + job->count * job->product.a_step ||
            next.b != start.b + job->count * job->product.b_step)
            return;
    }
}

gdbg_status *launch_product(const struct kernel_call *call, const struct product *product) {
    const struct gemm *gemm = &product->gemm;
    if (gemm->depth == 0) return transfer_fill(call->device, call->out[0], 0, call->out[0]->count, NULL);
    char *a = NULL, *b = NULL, *out = NULL;
    TRY(ADDRESS(call, call->in[0], a));
    TRY(ADDRESS(call, call->in[1], b));
    TRY(ADDRESS(call, call->out[0], out));
    struct device_job job = {
        JOB_PRODUCT, product->dtype,
        .product = {gemm->a.transposed, gemm->b.transposed, gemm->rows, gemm->columns, gemm->depth}};
    size_t size = dtype_size(product->dtype);
    for (size_t done = 0; done < product->count; done += job.count) {
        struct product_place place = place_of(product, done);
        take_even_run(product, done, &job);
        job.product.a = a + place.a * size;
        job.product.b = b + place.b * size;
        job.product.out = out + place.out * size;
        TRY(device_launch(call->device, &job));
    }
    return NULL;
}

gdbg_status *launch_conv(struct kernel_call *call, const struct conv *conv) {
    const struct windows *windows = &conv->windows;
    int form = call->def->variant;
    enum conv_goal goal = form & CONV_INPUT_GRAD ? GOAL_IMAGES : form & CONV_FILTER_GRAD ? GOAL_FILTER : GOAL_RESULTS;
    gdbg_tensor *out = call->out[0];
    struct device_job job = {
        JOB_CONV, out->dtype, out->count,
        .conv = {goal, form & CONV_DEPTHWISE, windows->batch, windows->channels, windows->out_channels, conv->groups}};
    memcpy(job.conv.axes, windows->axes, sizeof windows->axes);
    TRY(ADDRESS(call, goal == GOAL_IMAGES ? out : call->in[CONV_IMAGES], job.conv.images));
    TRY(ADDRESS(call, goal == GOAL_FILTER ? out : call->in[CONV_FILTER], job.conv.filter));
    TRY(ADDRESS(call, goal == GOAL_RESULTS ? out : call->in[CONV_GRADIENT], job.conv.results));
    return device_launch(call->device, &job);
}

static gdbg_status *pool_channels_last(struct kernel_call *call, const void *geometry) {
    const struct pooling *pooling = geometry;
    bool is_grad = call->def->variant & POOLING_GRAD;
    TRY(kernel_output(call, 0, is_grad ? &pooling->windows.in_shape : &pooling->out_shape));
    enum pool_kind kind = pooling->across_channels ? POOL_MAX_FROM_FIRST : (enum pool_kind)call->device_kernel->variant;
    struct device_job job = {
        is_grad ? JOB_POOL_GRAD : JOB_POOL, call->def->dtype, call->out[0]->count,
        .pool = {kind, pooling->windows.channels, ((const struct pooling_params *)call->params)->lowest}};
    memcpy(job.pool.axes, pooling->windows.axes, sizeof pooling->windows.axes);
    if (!is_grad || kind != POOL_AVERAGE) TRY(ADDRESS(call, call->in[0], job.pool.images));
    if (is_grad) TRY(ADDRESS(call, call->in[kind == POOL_AVERAGE ? 1 : 2], job.pool.results_grad));
    TRY(ADDRESS(call, call->out[0], job.pool.out));
    return device_launch(call->device, &job);
}

gdbg_status *launch_pooling(struct kernel_call *call) {
    struct pooling pooling;
    TRY(pooling_shapes(call, &pooling));
    return layout_compute(call, pooling.images, pool_channels_last, &pooling);
}
