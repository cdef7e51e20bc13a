#include "runtime/codecs/wav.h"

#include "base/memory.h"

#include <inttypes.h>
#include <math.h>

enum { PCM = 1, SAMPLE_BITS = 16, FULL_SCALE = 1 << 15, LEAD_SIZE = 12 };

struct chunk_header {
    char name[4];
    uint32_t size;
};

struct wav_format {
    uint16_t encoding, channels;
    uint32_t sample_rate, bytes_per_second;
    uint16_t bytes_per_frame, sample_bits;
};

static gdbg_status *find_chunk(struct bytes contents, const char *name, struct bytes *out) {
    struct chunk_header chunk;
    for (size_t at = LEAD_SIZE; at + sizeof chunk <= contents.size; at += (size_t)chunk.size + chunk.size % 2) {
        memcpy(&chunk, contents.data + at, sizeof chunk);
        at += sizeof chunk;
        if (memcmp(chunk.name, name, sizeof chunk.name) != 0) continue;
        if (chunk.size > contents.size - at) return INVALID("the WAV file is cut short in its '%s' chunk", name);
        *out = (struct bytes){contents.data + at, chunk.size};
        return NULL;
    }
    return INVALID("the WAV file has no '%s' chunk", name);
}

static gdbg_status *read_format(struct bytes contents, struct wav_format *format) {
    if (contents.size < LEAD_SIZE || memcmp(contents.data, "RIFF", 4) != 0 ||
        memcmp(contents.data + 8, "WAVE", 4) != 0) {
        return INVALID("the %zu bytes are not a WAV file", contents.size);
    }
    struct bytes chunk = {0};
    TRY(find_chunk(contents, "fmt ", &chunk));
    memory_copy(format, chunk.data, MIN(chunk.size, sizeof *format));
    if (format->encoding != PCM || format->sample_bits != SAMPLE_BITS) {
        return INVALID("the WAV file has %d-bit samples in encoding %d, not 16-bit PCM", format->sample_bits,
                       format->encoding);
    }
    if (!format->channels || format->bytes_per_frame != format->channels * sizeof(int16_t) ||
        format->bytes_per_second != (uint64_t)format->bytes_per_frame * format->sample_rate) {
        return INVALID("the WAV file's sizes do not suit %d channels at %" PRIu32 " Hz", format->channels,
                       format->sample_rate);
    }
    return NULL;
}

gdbg_status *wav_decode(struct bytes contents, gdbg_tensor **audio, uint32_t *sample_rate) {
    struct wav_format format = {0};
    struct bytes samples = {0};
    TRY(read_format(contents, &format));
    TRY(find_chunk(contents, "data", &samples));
    TRY(tensor_new(DT_FLOAT32, SHAPE((int64_t)(samples.size / format.bytes_per_frame), format.channels), audio));
    for (size_t i = 0; i < (*audio)->count; i++) {
        int16_t sample = 0;
        memory_copy(&sample, samples.data + i * sizeof sample, sizeof sample);
        ((float *)(*audio)->data)[i] = (float)sample / FULL_SCALE;
    }
    *sample_rate = format.sample_rate;
    return NULL;
}

gdbg_status *wav_encode(const gdbg_tensor *audio, int64_t sample_rate, gdbg_tensor **out) {
    AUTO_FREE struct {
        struct chunk_header riff;
        char kind[4];
        struct chunk_header format_header;
        struct wav_format format;
        struct chunk_header data_header;
        int16_t samples[];
    } *file = NULL;
    int64_t channels = audio->shape.dims[1];
    size_t data_size = audio->count * sizeof(int16_t), size = sizeof *file + data_size;
    if (sample_rate <= 0 || sample_rate > UINT32_MAX) return INVALID("a sample rate cannot be %" PRId64, sample_rate);
    if (channels < 1 || channels > UINT16_MAX || size > UINT32_MAX) {
        return INVALID("a WAV file cannot hold audio of shape %s", SHAPE_TEXT(&audio->shape));
    }
    TRY(ALLOCATED(file = memory_alloc(1, size)));
    uint32_t frame_size = (uint32_t)channels * sizeof(int16_t), rate = (uint32_t)sample_rate;
    file->riff = (struct chunk_header){"RIFF", (uint32_t)(size - sizeof file->riff)};
    memcpy(file->kind, (char[4]){"WAVE"}, sizeof file->kind);
    file->format_header = (struct chunk_header){"fmt ", sizeof file->format};
    file->format =
        (struct wav_format){PCM, (uint16_t)channels, rate, rate * frame_size, (uint16_t)frame_size, SAMPLE_BITS};
    file->data_header = (struct chunk_header){"data", (uint32_t)data_size};
    for (size_t i = 0; i < audio->count; i++) {
        float level = roundf(((const float *)audio->data)[i] * FULL_SCALE);
        file->samples[i] = (int16_t)(isnan(level) ? 0 : fminf(fmaxf(level, INT16_MIN), INT16_MAX));
    }
    return tensor_from(DT_STRING, SCALAR_SHAPE, &(struct bytes){(const char *)file, size}, out);
}
