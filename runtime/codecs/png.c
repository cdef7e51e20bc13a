#include "base/memory.h"
#include "runtime/codecs/decoders.h"

#include <png.h>

struct png_decoder {
    png_structp png;
    png_infop info;
    struct bytes rest;
    gdbg_status *error; // why libpng jumped back
    bool out_of_memory;
};

static void png_decoder_free(struct png_decoder *decoder) {
    png_destroy_read_struct(&decoder->png, &decoder->info, NULL);
}

static void on_error(png_structp png, const char *message) {
    struct png_decoder *decoder = png_get_error_ptr(png);
    decoder->error = decoder->out_of_memory ? status_no_memory() : INVALID("a damaged PNG: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message) { (void)png, (void)message; }

static void *allocate(png_structp png, size_t size) {
    void *block = memory_alloc(1, size);
    if (!block) ((struct png_decoder *)png_get_mem_ptr(png))->out_of_memory = true;
    return block;
}

static void read_bytes(png_structp png, png_bytep to, size_t size) {
    struct bytes *rest = png_get_io_ptr(png);
    if (size > rest->size) png_error(png, "it is cut short");
    memory_copy(to, rest->data, size);
    *rest = (struct bytes){rest->data + size, rest->size - size};
}

// Tells libpng how to turn the file's samples into those wanted, and returns the number of channels.
static int choose_transforms(png_structp png, png_infop info, const struct picture_options *options) {
    int type = png_get_color_type(png, info), depth = png_get_bit_depth(png, info), channels = options->channels;
    bool palette = type == PNG_COLOR_TYPE_PALETTE, color = type & PNG_COLOR_MASK_COLOR;
    bool transparent_color = png_get_valid(png, info, PNG_INFO_tRNS);
    if (!channels) channels = palette ? 3 + transparent_color : png_get_channels(png, info);

    png_set_packing(png);
    if (palette) png_set_palette_to_rgb(png);
    if (!color && depth < 8) png_set_expand_gray_1_2_4_to_8(png);
    if (!color && channels >= 3) png_set_gray_to_rgb(png);
    if (color && channels == 1) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    if (channels % 2) {
        png_set_strip_alpha(png);
    } else if (transparent_color) {
        png_set_tRNS_to_alpha(png);
    } else {
        png_set_add_alpha(png, (1U << (options->as_tensorflow ? depth : 16)) - 1, PNG_FILLER_AFTER);
    }
    if (depth == 16) (options->sixteen_bits || options->own_depth ? png_set_swap : png_set_strip_16)(png);
    return channels;
}

// Stretches the bytes at the start of a uint16 tensor over the whole of it, and over the whole range.
static void widen_samples(gdbg_tensor *picture) {
    for (size_t i = picture->count; i-- > 0;) ((uint16_t *)picture->data)[i] = ((uint8_t *)picture->data)[i] * 0x101;
}

// libpng may jump out of this, so it holds nothing that needs releasing.
static gdbg_status *read_picture(struct png_decoder *decoder, const struct picture_options *options,
                                 gdbg_tensor **out) {
    png_structp png = decoder->png;
    png_set_read_fn(png, &decoder->rest, read_bytes);
    png_read_info(png, decoder->info);
    int channels = choose_transforms(png, decoder->info, options), passes = png_set_interlace_handling(png);
    png_read_update_info(png, decoder->info);
    size_t height = png_get_image_height(png, decoder->info), width = png_get_image_width(png, decoder->info);
    size_t row_size = png_get_rowbytes(png, decoder->info), samples = width * (size_t)channels;
    bool deep = png_get_bit_depth(png, decoder->info) == 16;
    if (row_size != (deep ? 2 : 1) * samples) return INVALID("this PNG cannot be given %d channels", channels);
    TRY(picture_new(options->sixteen_bits || deep ? DT_UINT16 : DT_UINT8, (int64_t)height, (int64_t)width, channels,
                    out));
    for (size_t row = 0; row < (size_t)passes * height; row++) {
        png_read_row(png, (png_bytep)(*out)->data + row % height * row_size, NULL);
    }
    png_read_end(png, NULL);
    if (options->sixteen_bits && !deep) widen_samples(*out);
    return NULL;
}

static gdbg_status *read_guarded(struct png_decoder *decoder, const struct picture_options *options,
                                 gdbg_tensor **out) {
    if (setjmp(png_jmpbuf(decoder->png))) return decoder->error;
    return read_picture(decoder, options, out);
}

gdbg_status *picture_decode_png(struct bytes contents, const struct picture_options *options, gdbg_tensor **out) {
    SCOPED(png_decoder) decoder = {.rest = contents};
    decoder.png =
        png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &decoder, on_error, on_warning, &decoder, allocate, NULL);
    if (decoder.png) decoder.info = png_create_info_struct(decoder.png);
    if (!decoder.info) return decoder.error ? decoder.error : status_no_memory();
    return read_guarded(&decoder, options, out);
}
