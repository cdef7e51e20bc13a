// Pictures as values.
#include "runtime/codecs/picture.h"

#include "base/file.h"
#include "runtime/tensor/strided.h"
#include "src/values/forms.h"

#include <inttypes.h>

// The ways to arrange a picture, the likeliest first. A letter is an axis: 1 is the batch, and f all samples, flat.
static const char *const layouts[] = {"1hwc", "1chw", "hwc", "1hw", "chw", "hw", "1f", "f"};

struct arrangement {
    struct shape shape;
    int channels;
    bool channels_first;
};

static struct arrangement arrange(const char *layout, int64_t height, int64_t width, int channels) {
    if (!strpbrk(layout, "cf")) channels = 1;
    struct arrangement result = {.channels = channels, .channels_first = strstr(layout, "ch")};
    for (const char *axis = layout; *axis; axis++) {
        int64_t sizes[] = {1, height, width, channels, height * width * channels};
        result.shape.dims[result.shape.rank++] = sizes[strcspn("1hwcf", (char[]){*axis, '\0'})];
    }
    return result;
}

static gdbg_status *choose_arrangement(const struct shape *picture, const struct shape *wanted,
                                       struct arrangement *out) {
    int64_t height = picture->dims[0], width = picture->dims[1];
    const int channel_counts[] = {(int)picture->dims[2], 3, 1, 4};
    for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
        for (size_t j = 0; j < ARRAY_SIZE(channel_counts); j++) {
            *out = arrange(layouts[i], height, width, channel_counts[j]);
            if (shape_compatible(&out->shape, wanted)) return NULL;
        }
    }
    return INVALID("one picture %" PRId64 " pixels high and %" PRId64
                   " wide does not fit shape %s; gdbg does not resize",
                   height, width, SHAPE_TEXT(wanted));
}

static gdbg_status *decode_to_fit(struct bytes contents, const struct value_target *target, gdbg_tensor **out) {
    struct picture_options options = {.own_depth = true, .jpeg.accurate_dct = true};
    AUTO(gdbg_tensor) picture = NULL;
    TRY(picture_decode(contents, &options, &picture));
    struct arrangement chosen = {0};
    TRY(choose_arrangement(&picture->shape, &target->shape, &chosen));
    if (chosen.channels != picture->shape.dims[2]) {
        options.channels = chosen.channels;
        tensor_release(STEAL(picture));
        TRY(picture_decode(contents, &options, &picture));
    }
    AUTO(gdbg_tensor) ordered = NULL;
    TRY(tensor_transpose(NULL, picture, chosen.channels_first ? (int[]){2, 0, 1} : (int[]){0, 1, 2}, &ordered));
    AUTO(gdbg_tensor) arranged = NULL;
    TRY(tensor_view(ordered, ordered->dtype, &chosen.shape, 0, &arranged));
    gdbg_status *status = value_cast(arranged, target->dtype, out);
    if (!status || status->code != GDBG_INVALID_ARGUMENT || arranged->dtype != DT_UINT16) return status;
    status_free(status);
    return INVALID("the picture has 16-bit values that %s cannot hold; save it with 8 bits, or prepare a .npy file",
                   dtype_name(target->dtype));
}

gdbg_status *picture_read(const char *path, const struct value_target *target, gdbg_tensor **out) {
    AUTO(mapped_file) file = NULL;
    TRY(mapped_file_open(path, &file));
    AUTO(gdbg_tensor) value = NULL;
    TRY(mapped_file_check(file, status_prefix(decode_to_fit(file->bytes, target, &value), "%s", path)));
    *out = STEAL(value);
    return NULL;
}
