// ImageDecoder.
#include "runtime/codecs/picture.h"
#include "runtime/kernels/onnx/signal_image/choices.h"

enum { RGB, BGR, GREY };

static gdbg_status *decoder_compute(struct kernel_call *call) {
    int format = RGB;
    AUTO(gdbg_tensor) picture = NULL;
    TRY(READ_CHOICE(call->node, "pixel_format", &format, "RGB", "BGR", "Grayscale"));
    TRY(kernel_expect_rank(call, 0, 1));
    TRY(picture_decode((struct bytes){call->in[0]->data, call->in[0]->count},
                       &(struct picture_options){3, .jpeg.accurate_dct = true}, &picture));
    if (format == RGB) {
        kernel_forward(call, 0, picture);
        return NULL;
    }
    TRY(kernel_output(call, 0, SHAPE(picture->shape.dims[0], picture->shape.dims[1], format == GREY ? 1 : 3)));
    const uint8_t *pixel = picture->data;
    uint8_t *to = call->out[0]->data;
    for (size_t i = 0; i < picture->count / 3; i++, pixel += 3) {
        if (format == GREY) *to++ = picture_grey(pixel);
        for (int channel = 2; format == BGR && channel >= 0; channel--) *to++ = pixel[channel];
    }
    return NULL;
}

const struct kernel_def onnx_decoder_kernels[] = {{"ImageDecoder", DT_ANY, decoder_compute, ALL_OPSETS}, {0}};
