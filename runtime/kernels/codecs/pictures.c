// The ops that decode and encode pictures. Whatever their names, the decoders go by the contents, except that a BMP
// needs DecodeBmp or DecodeImage and DecodeBmp takes nothing else.
#include "runtime/codecs/picture.h"
#include "runtime/codecs/png_writer.h"
#include "runtime/kernels/move.h"
#include "runtime/kernels/strings/string_tools.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>

enum { TAKES_BMP = 1, TAKES_OTHERS = 2, GIVES_FLOATS = 4 };

static gdbg_status *prepare_picture(struct kernel_setup *setup) {
    struct picture_options *options = NULL;
    TRY(KERNEL_PARAMS(setup, options));
    int64_t channels = attr_int(setup->node, "channels");
    if (channels < 0 || channels == 2 || channels > 4)
        return INVALID("channels must be 0, 1, 3 or 4, not %" PRId64, channels);
    options->channels = (int)channels;
    options->as_tensorflow = true;
    return NULL;
}

static gdbg_status *prepare_jpeg(struct kernel_setup *setup) {
    TRY(prepare_picture(setup));
    const struct node *node = setup->node;
    struct picture_options *options = setup->params;
    int64_t ratio = attr_int(node, "ratio");
    if (ratio != 1 && ratio != 2 && ratio != 4 && ratio != 8)
        return INVALID("ratio must be 1, 2, 4 or 8, not %" PRId64, ratio);
    struct bytes method = attr_string(node, "dct_method");
    options->jpeg.accurate_dct = bytes_is(method, "INTEGER_ACCURATE");
    if (method.size && !options->jpeg.accurate_dct && !bytes_is(method, "INTEGER_FAST")) {
        return INVALID("dct_method must be INTEGER_FAST or INTEGER_ACCURATE, not '%.*s'", BYTES_ARGS(method));
    }
    options->jpeg.ratio = (int)ratio;
    options->jpeg.plain_upscaling = !attr_bool(node, "fancy_upscaling");
    options->jpeg.recover_truncated = attr_bool(node, "try_recover_truncated");
    options->jpeg.missing_fraction = 1 - attr_float(node, "acceptable_fraction");
    return NULL;
}

// Floats go from 0 to 1, and a byte becomes the high half of a uint16.
static gdbg_status *output_rescaled(struct kernel_call *call, gdbg_tensor *picture) {
    TRY(tensor_convert(picture, call->out_ports[0].dtype, &call->out[0]));
    gdbg_tensor *out = call->out[0];
    if (out->dtype == DT_FLOAT32) {
        float scale = picture->dtype == DT_UINT8 ? 1.0F / UINT8_MAX : 1.0F / UINT16_MAX;
        for (size_t i = 0; i < out->count; i++) ((float *)out->data)[i] *= scale;
    } else if (out != picture) {
        for (size_t i = 0; i < out->count; i++) ((uint16_t *)out->data)[i] <<= 8;
    }
    return NULL;
}

static gdbg_status *decode_picture(struct kernel_call *call) {
    enum dtype dtype = call->out_ports[0].dtype;
    if (dtype != DT_UINT8 && dtype != DT_UINT16 && (dtype != DT_FLOAT32 || !(call->def->variant & GIVES_FLOATS))) {
        return INVALID("cannot decode a picture as %s", dtype_name(dtype));
    }
    TRY(kernel_expect_rank(call, 0, 0));
    struct bytes contents = *(const struct bytes *)call->in[0]->data;
    bool bmp = picture_format_of(contents) == PICTURE_BMP;
    if (!(call->def->variant & (bmp ? TAKES_BMP : TAKES_OTHERS))) {
        return INVALID("the contents are %sa BMP; DecodeImage takes every format", bmp ? "" : "not ");
    }
    struct picture_options options = *(const struct picture_options *)call->params;
    options.sixteen_bits = dtype != DT_UINT8;
    AUTO(gdbg_tensor) picture = NULL;
    TRY(picture_decode(contents, &options, &picture));
    return output_rescaled(call, picture);
}

// Any axes before the last three are a batch.
static gdbg_status *encode_png(struct kernel_call *call) {
    const gdbg_tensor *images = call->in[0];
    int64_t compression = *(const int64_t *)call->params;
    if (compression < -1 || compression > 9)
        return INVALID("compression must be from -1 to 9, not %" PRId64, compression);
    TRY(kernel_expect_min_rank(call, 0, 3));
    struct shape batch = images->shape;
    batch.rank -= 3;
    const int64_t *dims = images->shape.dims + batch.rank;
    if (images->count == 0 || dims[2] > 4 || dims[0] * dims[1] > RASTER_MOST_PIXELS) {
        return INVALID("an image of shape %s must have from 1 to %d pixels, and from 1 to 4 channels",
                       SHAPE_TEXT(&images->shape), RASTER_MOST_PIXELS);
    }
    TRY(kernel_output(call, 0, &batch));
    SCOPED(text) file = {0};
    for (size_t i = 0, count = call->out[0]->count; i < count; i++) {
        struct raster raster = {(size_t)dims[0],
                                (size_t)dims[1],
                                (size_t)dims[2],
                                tensor_element(images, i * (images->count / count)),
                                images->dtype == DT_UINT16,
                                (int)compression + 1};
        TRY(raster_add_png(&raster, &file));
        TRY(keep_text(call, &file, &tensor_strings(call->out[0])[i]));
    }
    return NULL;
}

const struct kernel_def picture_kernels[] = {
    {"DecodePng", DT_ANY, decode_picture, prepare_picture, .variant = TAKES_OTHERS},
    {"DecodeJpeg", DT_ANY, decode_picture, prepare_jpeg, .variant = TAKES_OTHERS},
    {"DecodeBmp", DT_ANY, decode_picture, prepare_picture, .variant = TAKES_BMP},
    {"DecodeImage", DT_ANY, decode_picture, prepare_picture, .variant = TAKES_BMP | TAKES_OTHERS | GIVES_FLOATS},
    {"EncodePng", DT_UINT8, encode_png, move_prepare_int, .data = "compression"},
    {"EncodePng", DT_UINT16, encode_png, move_prepare_int, .data = "compression"},
    {0},
};
