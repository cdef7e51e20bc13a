#include "runtime/tensor/survey.h"

#include "runtime/device/cache.h"
#include "runtime/device/device.h"
#include "runtime/device/jobs.h"

// Each part is measured, and later merged, by one of the device's threads.
enum { LEAST_PART = 32, MOST_PARTS = 32768, PARTS_MERGED = 16 };

static gdbg_status *clear_results(const struct survey *survey, size_t count) {
    size_t size = sizeof(uint64_t), words = count * sizeof *survey->results / size;
    struct copy_job zeros = {(char *)survey->results, .element_size = size, 1, {(int64_t)words}, {(int64_t)size}};
    return device_launch(survey->device, &(struct device_job){JOB_COPY, DT_FLOAT64, words, .copy = zeros});
}

// `parts` has room for twice as many as the first pass makes.
static gdbg_status *measure(struct device *device, struct device_job job, struct tensor_stats *parts) {
    struct tensor_stats *result = job.measure.out;
    for (;;) {
        job.measure.out = job.count == 1 ? result : parts;
        TRY(device_launch(device, &job));
        if (job.count == 1) return NULL;
        job.kind = JOB_MERGE;
        job.measure.in = parts;
        job.measure.length = job.count;
        parts += job.count;
        job.count = CEIL_DIV(job.count, PARTS_MERGED);
    }
}

gdbg_status *survey_add(struct survey *survey, const gdbg_tensor *tensor, bool finiteness_only) {
    SCOPED(cache_visit) visit = cache_enter();
    struct device *device = survey->device;
    if (!survey->results) {
        TRY(device_allocate(device, SURVEY_CAPACITY * sizeof *survey->results, (void **)&survey->results));
        TRY(clear_results(survey, SURVEY_CAPACITY));
    }
    struct device_job job = {JOB_CHECK, tensor->dtype, tensor->count,
                             .measure = {survey->results + survey->count, .length = tensor->count}};
    TRY(tensor_address(tensor, device, (void **)&job.measure.in));
    gdbg_status *status = NULL;
    if (finiteness_only) {
        status = device_launch(device, &job);
    } else {
        job.kind = JOB_MEASURE;
        job.count = MIN(CEIL_DIV(tensor->count, LEAST_PART), MOST_PARTS);
        size_t size = 2 * job.count * sizeof(struct tensor_stats);
        void *parts = NULL;
        TRY(device_allocate(device, size, &parts));
        status = measure(device, job, parts);
        device_release(device, parts, size);
    }
    survey->count += !status;
    return status;
}

gdbg_status *survey_collect(struct survey *survey, struct tensor_stats *out) {
    size_t count = survey->count;
    if (count == 0) return NULL;
    survey->count = 0;
    TRY(device_download(survey->device, out, survey->results, count * sizeof *out));
    return clear_results(survey, count);
}

void survey_free(struct survey *survey) {
    if (survey->results) device_release(survey->device, survey->results, SURVEY_CAPACITY * sizeof *survey->results);
}
