// Chooses one of our own kernels for a job, and a grid for it.
#include "runtime/cuda/kernels/kernels.h"
#include "runtime/cuda/stream.h"

enum { BLOCK_THREADS = 256, MOST_BLOCKS_PER_PROCESSOR = 32, SHORTEST_SHARED_ROW = 16 };

struct kernel {
    void (*f32)(struct device_job), (*f32_denormal)(struct device_job), (*f64)(struct device_job);
    bool by_warp;
};

#define ANY_DTYPE(name) ((struct kernel){name, name, name})
#define BY_THREAD(name) ((struct kernel){name##_f32, name##_f32_denormal, name##_f64})
#define BY_WARP(name) ((struct kernel){name##_by_warp_f32, name##_by_warp_f32_denormal, name##_by_warp_f64, true})
#define ONNX_BY_WARP(name) ((struct kernel){name##_by_warp_denormal, name##_by_warp_denormal, NULL, true})

static struct kernel kernel_for(const struct device_job *job) {
    switch (job->kind) {
    case JOB_COPY: return ANY_DTYPE(copy);
    case JOB_GATHER: return ANY_DTYPE(gather);
    case JOB_CAST: return (struct kernel){cast, cast_denormal, job->keeps_denormals ? cast_denormal : cast};
    case JOB_CHECK: return ANY_DTYPE(check);
    case JOB_MEASURE:
    case JOB_MERGE: return ANY_DTYPE(measure);
    case JOB_MAP: return BY_THREAD(map);
    case JOB_FOLD:
        return job->fold.inner == 1 && job->fold.length >= SHORTEST_SHARED_ROW ? BY_WARP(fold) : BY_THREAD(fold);
    case JOB_SOFTMAX: return BY_WARP(softmax);
    case JOB_NORMALISE: return BY_THREAD(normalise);
    case JOB_RUNNING_STATISTICS: return BY_THREAD(running_statistics);
    case JOB_NORMALISE_GRAD: return BY_THREAD(normalise_grad);
    case JOB_SCALE_GRAD: return BY_THREAD(scale_grad);
    case JOB_POOL: return BY_THREAD(pool);
    case JOB_POOL_GRAD: return BY_THREAD(pool_grad);
    case JOB_CONV:
        if (job->conv.goal == GOAL_FILTER) return BY_THREAD(conv_filter_grad);
        return job->conv.goal == GOAL_IMAGES ? BY_THREAD(conv_images_grad) : BY_THREAD(conv);
    case JOB_UPDATE: return (struct kernel){update_f32, update_f32, update_f64};
    case JOB_RANDOM: return BY_THREAD(uniform);
    case JOB_SCAN: return BY_THREAD(scan);
    case JOB_SEARCH: return BY_WARP(search);
    case JOB_SORT: return BY_THREAD(sort);
    case JOB_CALIBRATE: return ONNX_BY_WARP(calibrate);
    case JOB_SUPPRESS: return ONNX_BY_WARP(suppress);
    case JOB_SCATTER: return BY_THREAD(scatter);
    case JOB_BLEND: return BY_THREAD(blend);
    case JOB_GRID: return BY_THREAD(grid);
    case JOB_LAYER_NORM: return BY_WARP(layer_norm);
    case JOB_ATTENTION: return BY_WARP(attention);
    case JOB_ROTATION: return BY_THREAD(rotation);
    case JOB_CELL: return BY_THREAD(cell);
    case JOB_UNPACK: return BY_THREAD(unpack);
    case JOB_PRODUCT: break;
    }
    return (struct kernel){0};
}

const struct device_fault *stream_run_kernel(struct device_stream *stream, const struct device_job *job) {
    struct kernel kernel = kernel_for(job);
    size_t threads = job->count * (size_t)(kernel.by_warp ? stream->warp_size : 1);
    size_t blocks = MIN(CEIL_DIV(threads, BLOCK_THREADS), (size_t)stream->processors * MOST_BLOCKS_PER_PROCESSOR);
    void (*narrow)(struct device_job) = job->keeps_denormals ? kernel.f32_denormal : kernel.f32;
    void *arguments[] = {(void *)job};
    return CUDA(cudaLaunchKernel, (const void *)(job->dtype == DT_FLOAT64 ? kernel.f64 : narrow),
                (dim3){(unsigned)blocks, 1, 1}, (dim3){BLOCK_THREADS, 1, 1}, arguments, 0, stream->queue);
}
