// Summaries for TensorBoard, with the bytes that TensorFlow writes.
#include "proto/event.fields.h"
#include "runtime/codecs/tensor_proto.h"
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/logging/summary_fields.h"
#include "runtime/kernels/strings/string_tools.h"
#include "runtime/tensor/convert.h"

#include <float.h>
#include <math.h>

static gdbg_status *expect_real_values(const struct kernel_call *call) {
    enum dtype dtype = call->in[1]->dtype;
    return dtype_is_numeric(dtype) && !dtype_is_complex(dtype)
               ? NULL
               : INVALID("values are %s, not real numbers", dtype_name(dtype));
}

static gdbg_status *scalar_compute(struct kernel_call *call) {
    TRY(expect_real_values(call));
    TRY(kernel_expect_same_shape(call, 0, 1));
    AUTO(gdbg_tensor) values = NULL;
    TRY(tensor_convert(call->in[1], DT_FLOAT32, &values));
    SCOPED(text) summary = {0};
    for (size_t i = 0; i < values->count; i++) {
        size_t start = summary_begin_value(&summary, tensor_strings(call->in[0])[i]);
        wire_add_float(&summary, SUMMARY_VALUE_SIMPLE_VALUE, ((const float *)values->data)[i]);
        wire_end(&summary, start);
    }
    return output_text(call, &summary);
}

// Histograms. The buckets grow by a tenth each from 1e-12 to 1e20, on both sides of 0.

enum { BUCKETS_A_SIDE = 775, BUCKET_COUNT = 2 * BUCKETS_A_SIDE + 1 };

struct bucket_limits {
    double upper[BUCKET_COUNT]; // not included in the bucket
};

struct summary_histogram {
    double min, max, sum, sum_of_squares;
    double counts[BUCKET_COUNT];
};

static gdbg_status *histogram_prepare(struct kernel_setup *setup) {
    struct bucket_limits *limits = NULL;
    TRY(KERNEL_PARAMS(setup, limits));
    double limit = 1e-12;
    for (int i = 1; i <= BUCKETS_A_SIDE; i++) {
        if (i == BUCKETS_A_SIDE) limit = DBL_MAX;
        limits->upper[BUCKETS_A_SIDE + i] = limit;
        limits->upper[BUCKETS_A_SIDE - i] = -limit;
        limit *= 1.1;
    }
    return NULL;
}

// A binary search whose steps do not branch on the value.
static size_t bucket_of(const struct bucket_limits *limits, double value) {
    size_t first = 0;
    for (size_t count = BUCKET_COUNT; count > 1; count -= count / 2) {
        first += limits->upper[first + count / 2 - 1] <= value ? count / 2 : 0;
    }
    return first;
}

static gdbg_status *fill_histogram(const struct bucket_limits *limits, const gdbg_tensor *values,
                                   struct summary_histogram *out) {
    enum { BLOCK = 256 };
    double block[BLOCK];
    for (size_t start = 0; start < values->count; start += BLOCK) {
        size_t count = MIN(BLOCK, values->count - start);
        convert_elements(block, DT_FLOAT64, tensor_element(values, start), values->dtype, count);
        for (size_t i = 0; i < count; i++) {
            double value = block[i];
            if (!isfinite(value)) {
                struct shape index = shape_coordinates(&values->shape, start + i);
                return INVALID("the values have %s at %s", isnan(value) ? "a NaN" : "an infinity", SHAPE_TEXT(&index));
            }
            out->counts[bucket_of(limits, value)]++;
            out->min = value < out->min ? value : out->min;
            out->max = value > out->max ? value : out->max;
            out->sum += value;
            out->sum_of_squares += value * value;
        }
    }
    return NULL;
}

static void add_double_unless_zero(struct text *out, uint32_t number, double value) {
    if (value != 0 || signbit(value)) wire_add_double(out, number, value);
}

// Of a run of empty buckets only the last is written.
static void add_buckets(struct text *out, uint32_t number, const struct summary_histogram *histogram,
                        const double *values) {
    size_t start = wire_begin(out, number);
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        if (histogram->counts[i] > 0 || i + 1 == BUCKET_COUNT || histogram->counts[i + 1] > 0)
            text_append(out, &values[i], sizeof values[i]);
    }
    wire_end(out, start);
}

static gdbg_status *histogram_compute(struct kernel_call *call) {
    const struct bucket_limits *limits = call->params;
    struct bytes tag;
    TRY(scalar_string(call, 0, &tag));
    TRY(expect_real_values(call));
    struct summary_histogram histogram = {.min = DBL_MAX, .max = -DBL_MAX};
    TRY(status_prefix(fill_histogram(limits, call->in[1], &histogram), "histogram '%.*s'", BYTES_ARGS(tag)));
    SCOPED(text) summary = {0};
    size_t value = summary_begin_value(&summary, tag), body = wire_begin(&summary, SUMMARY_VALUE_HISTO);
    add_double_unless_zero(&summary, HISTOGRAM_MIN, histogram.min);
    add_double_unless_zero(&summary, HISTOGRAM_MAX, histogram.max);
    add_double_unless_zero(&summary, HISTOGRAM_NUM, (double)call->in[1]->count);
    add_double_unless_zero(&summary, HISTOGRAM_SUM, histogram.sum);
    add_double_unless_zero(&summary, HISTOGRAM_SUM_SQUARES, histogram.sum_of_squares);
    add_buckets(&summary, HISTOGRAM_BUCKET_LIMIT, &histogram, limits->upper);
    add_buckets(&summary, HISTOGRAM_BUCKET, &histogram, histogram.counts);
    wire_end(&summary, body);
    wire_end(&summary, value);
    return output_text(call, &summary);
}

static gdbg_status *tensor_summary_compute(struct kernel_call *call) {
    bool tagged = call->in_count > 1;
    struct bytes tag = {0}, metadata = {0};
    if (tagged) {
        TRY(scalar_string(call, 0, &tag));
        TRY(scalar_string(call, 2, &metadata));
    }
    SCOPED(text) summary = {0};
    size_t value = summary_begin_value(&summary, tag);
    if (!tagged) wire_add_bytes(&summary, SUMMARY_VALUE_NODE_NAME, bytes_of(call->node->name));
    size_t tensor = wire_begin(&summary, SUMMARY_VALUE_TENSOR);
    tensor_proto_encode(call->in[tagged], &summary);
    wire_end(&summary, tensor);
    if (tagged) wire_add_bytes(&summary, SUMMARY_VALUE_METADATA, metadata);
    wire_end(&summary, value);
    return output_text(call, &summary);
}

static gdbg_status *merge_one(struct bytes summary, struct strmap *tags, struct text *merged) {
    struct wire_reader reader = wire_read(summary);
    bool sound = true;
    for (struct wire_field field; sound && wire_next(&reader, &field);) {
        if (!wire_is(&field, SUMMARY_VALUE, WIRE_BYTES)) continue;
        struct bytes tag = {0};
        sound = status_ok(wire_find(field.bytes, SUMMARY_VALUE_TAG, &tag));
        if (tag.size && strmap_get(tags, tag)) return INVALID("two summaries have the tag '%.*s'", BYTES_ARGS(tag));
        if (tag.size) TRY(strmap_put(tags, tag, tags));
        wire_add_bytes(merged, SUMMARY_VALUE, field.bytes);
    }
    return sound && reader.fault == WIRE_SOUND ? NULL : INVALID("it is not a serialised Summary");
}

static gdbg_status *merge_compute(struct kernel_call *call) {
    SCOPED(strmap) tags = {0};
    SCOPED(text) merged = {0};
    for (int input = 0; input < call->in_count; input++) {
        for (size_t i = 0; i < call->in[input]->count; i++) {
            TRY(status_prefix(merge_one(tensor_strings(call->in[input])[i], &tags, &merged), "input %d", input));
        }
    }
    return output_text(call, &merged);
}

const struct kernel_def summary_kernels[] = {
    {"ScalarSummary", DT_ANY, scalar_compute},
    {"HistogramSummary", DT_ANY, histogram_compute, histogram_prepare},
    {"TensorSummary", DT_ANY, tensor_summary_compute},
    {"TensorSummaryV2", DT_ANY, tensor_summary_compute},
    {"MergeSummary", DT_ANY, merge_compute},
    {0},
};
