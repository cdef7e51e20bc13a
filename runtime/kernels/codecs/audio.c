#include "runtime/codecs/wav.h"
#include "runtime/kernels/kernel.h"

struct decode_params {
    int64_t desired_samples, desired_channels;
};

static gdbg_status *decode_prepare(struct kernel_setup *setup) {
    struct decode_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->desired_samples = attr_int(setup->node, "desired_samples");
    params->desired_channels = attr_int(setup->node, "desired_channels");
    return NULL;
}

// -1 asks for as many as the file has. Further frames are silent, and further channels repeat the last.
static gdbg_status *decode_wav(struct kernel_call *call) {
    const struct decode_params *params = call->params;
    TRY(kernel_expect_rank(call, 0, 0));
    AUTO(gdbg_tensor) audio = NULL;
    uint32_t sample_rate = 0;
    TRY(wav_decode(*(const struct bytes *)call->in[0]->data, &audio, &sample_rate));
    int64_t stored_frames = audio->shape.dims[0], stored_channels = audio->shape.dims[1];
    int64_t frames = params->desired_samples, channels = params->desired_channels;
    if (frames == -1) frames = stored_frames;
    if (channels == -1) channels = stored_channels;
    TRY(kernel_output_zeros(call, 0, SHAPE(frames, channels)));
    const float *from = audio->data;
    float *to = call->out[0]->data;
    for (int64_t frame = 0; frame < MIN(frames, stored_frames); frame++, from += stored_channels) {
        for (int64_t channel = 0; channel < channels; channel++) *to++ = from[MIN(channel, stored_channels - 1)];
    }
    return kernel_output_ints(call, 1, SCALAR_SHAPE, &(int64_t){sample_rate});
}

static gdbg_status *encode_wav(struct kernel_call *call) {
    TRY(kernel_expect_rank(call, 0, 2));
    TRY(kernel_expect_rank(call, 1, 0));
    return wav_encode(call->in[0], *(const int32_t *)call->in[1]->data, &call->out[0]);
}

const struct kernel_def wav_kernels[] = {
    {"DecodeWav", DT_ANY, decode_wav, decode_prepare},
    {"EncodeWav", DT_ANY, encode_wav},
    {0},
};
