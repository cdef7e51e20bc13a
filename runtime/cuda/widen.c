// 16-bit products and convolutions that NVIDIA's libraries are not given, by way of float32 copies.
#include "runtime/cuda/stream.h"

static const struct device_fault *convert(struct device_stream *stream, const struct device_job *job,
                                          enum dtype from_dtype, struct cast_job cast, size_t count) {
    return stream_run_kernel(stream, &(struct device_job){JOB_CAST, from_dtype, count, .cast = cast,
                                                          job->keeps_denormals, job->only_if_nan});
}

const struct device_fault *stream_run_widened(struct device_stream *stream, job_runner *run, struct device_job *job,
                                              const struct job_array *arrays, size_t count) {
    SCOPED(scratch) scratch = {&stream->allocator};
    enum dtype narrow = job->dtype;
    struct cast_job back = {0};
    size_t written = 0;
    for (const struct job_array *array = arrays; array < arrays + count; array++) {
        void *own = *array->address;
        CHECK(scratch_take(&scratch, array->count * sizeof(float), array->address));
        if (array->is_written) {
            back = (struct cast_job){own, *array->address, narrow};
            written = array->count;
        } else {
            CHECK(convert(stream, job, narrow, (struct cast_job){*array->address, own, DT_FLOAT32}, array->count));
        }
    }
    job->dtype = DT_FLOAT32;
    CHECK(run(stream, job));
    return written ? convert(stream, job, DT_FLOAT32, back, written) : NULL;
}
