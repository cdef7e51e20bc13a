// AudioSummary: the first few clips of a batch, as WAV files in a Summary.
#include "runtime/codecs/wav.h"
#include "runtime/kernels/logging/summary_fields.h"
#include "runtime/kernels/strings/string_tools.h"

#include <math.h>

struct audio_summary_params {
    int64_t most_clips;
    float sample_rate; // unless it is an input
};

static gdbg_status *audio_summary_prepare(struct kernel_setup *setup) {
    struct audio_summary_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    *params =
        (struct audio_summary_params){attr_int(setup->node, "max_outputs"), attr_float(setup->node, "sample_rate")};
    return NULL;
}

static gdbg_status *add_clip(struct text *summary, struct bytes tag, const gdbg_tensor *clip, float sample_rate) {
    AUTO(gdbg_tensor) file = NULL;
    TRY(wav_encode(clip, MAX(llrintf(fminf(sample_rate, 0x1p62F)), 1), &file));
    size_t value = summary_begin_value(summary, tag), audio = wire_begin(summary, SUMMARY_VALUE_AUDIO);
    wire_add_float(summary, SUMMARY_AUDIO_SAMPLE_RATE, sample_rate);
    wire_add_varint(summary, SUMMARY_AUDIO_NUM_CHANNELS, (uint64_t)clip->shape.dims[1]);
    if (clip->count) wire_add_varint(summary, SUMMARY_AUDIO_LENGTH_FRAMES, (uint64_t)clip->shape.dims[0]);
    wire_add_bytes(summary, SUMMARY_AUDIO_ENCODED_AUDIO_STRING, tensor_strings(file)[0]);
    wire_add_bytes(summary, SUMMARY_AUDIO_CONTENT_TYPE, bytes_of("audio/wav"));
    wire_end(summary, audio);
    wire_end(summary, value);
    return NULL;
}

static gdbg_status *audio_summary_compute(struct kernel_call *call) {
    const struct audio_summary_params *params = call->params;
    gdbg_tensor *clips = call->in[1];
    struct bytes stem;
    double sample_rate = params->sample_rate;
    TRY(scalar_string(call, 0, &stem));
    if (clips->shape.rank != 2) TRY(kernel_expect_rank(call, 1, 3));
    if (call->in_count > 2) TRY(kernel_double(call, 2, &sample_rate));
    if (!(sample_rate > 0)) return INVALID("sample_rate must be positive, but is %g", sample_rate);
    const struct shape *shape = SHAPE(clips->shape.dims[1], clips->shape.rank == 3 ? clips->shape.dims[2] : 1);
    size_t count = (size_t)MIN(clips->shape.dims[0], params->most_clips);
    if (clips->count == 0 && count > UINT16_MAX) return INVALID("there are %zu clips, all of them empty", count);
    SCOPED(text) summary = {0};
    for (size_t i = 0; i < count; i++) {
        AUTO(gdbg_tensor) clip = NULL;
        SCOPED(text) tag = {0};
        text_append(&tag, stem.data, stem.size);
        text_add(&tag, "/audio");
        if (params->most_clips > 1) text_printf(&tag, "/%zu", i);
        TRY(text_status(&tag));
        TRY(tensor_view(clips, DT_FLOAT32, shape, i * shape_span(shape, 0, 2) * sizeof(float), &clip));
        TRY(add_clip(&summary, text_bytes(&tag), clip, (float)sample_rate));
    }
    return output_text(call, &summary);
}

const struct kernel_def audio_summary_kernels[] = {
    {"AudioSummary", DT_ANY, audio_summary_compute, audio_summary_prepare},
    {"AudioSummaryV2", DT_ANY, audio_summary_compute, audio_summary_prepare},
    {0},
};
