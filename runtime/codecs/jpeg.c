#include "base/memory.h"
#include "runtime/codecs/decoders.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

enum { MOST_SCANS = 1000 };      // each scan of a progressive file passes over the whole picture, however few its bytes
enum { MOST_REPEATS = 1 << 20 }; // a last byte of 0xff is padding, which would be read again for ever

struct jpeg_decoder {
    struct jpeg_decompress_struct jpeg; // first, so that callbacks can find the rest
    struct jpeg_error_mgr errors;
    struct jpeg_source_mgr source;
    struct jpeg_progress_mgr progress;
    const struct picture_options *options;
    bool has_ended; // has been given an end marker in place of its missing bytes
    size_t repeats; // of its last bytes
    jmp_buf escape;
    gdbg_status *error; // why it was taken
};

static void jpeg_decoder_free(struct jpeg_decoder *decoder) { jpeg_destroy_decompress(&decoder->jpeg); }

static _Noreturn void escape(j_common_ptr jpeg, gdbg_status *error) {
    struct jpeg_decoder *decoder = (struct jpeg_decoder *)jpeg;
    decoder->error = error;
    longjmp(decoder->escape, 1);
}

static void on_error(j_common_ptr jpeg) {
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    escape(jpeg, jpeg->err->msg_code == JERR_OUT_OF_MEMORY ? status_no_memory()
                                                           : INVALID("cannot decode the JPEG: %s", message));
}

static void on_warning(j_common_ptr jpeg) { (void)jpeg; }

static void on_progress(j_common_ptr jpeg) {
    if (((j_decompress_ptr)jpeg)->input_scan_number <= MOST_SCANS) return;
    escape(jpeg, INVALID("the JPEG has more than %d scans", MOST_SCANS));
}

static void leave_source(j_decompress_ptr jpeg) { (void)jpeg; }

// Called when the bytes run out. Returning false makes the call that wanted more give up.
//
// The pixels after a cut are TensorFlow's. If it falls inside a unit, libjpeg still counts that unit's bytes as unread,
// and is given them again. Only a cut between units gets an end marker.
static boolean on_end_of_bytes(j_decompress_ptr jpeg) {
    static const JOCTET end_marker[] = {0xff, JPEG_EOI};
    struct jpeg_decoder *decoder = (struct jpeg_decoder *)jpeg;
    bool recovers = decoder->options->jpeg.recover_truncated;
    if (jpeg->src->bytes_in_buffer && !recovers) return FALSE;
    if (jpeg->src->bytes_in_buffer && decoder->repeats++ < MOST_REPEATS) return TRUE;
    if (!recovers || decoder->has_ended) escape((j_common_ptr)jpeg, INVALID("the JPEG is cut short"));
    decoder->has_ended = true;
    jpeg->src->next_input_byte = end_marker;
    jpeg->src->bytes_in_buffer = sizeof end_marker;
    return TRUE;
}

static void skip_bytes(j_decompress_ptr jpeg, long count) {
    size_t skipped = MIN((size_t)MAX(count, 0), jpeg->src->bytes_in_buffer);
    jpeg->src->next_input_byte += skipped;
    jpeg->src->bytes_in_buffer -= skipped;
}

// Adobe's files, and so nearly all, store inks inverted.
static void inks_to_rgb(uint8_t *rgb, const uint8_t *inks, size_t pixels, bool inverted) {
    unsigned flip = inverted ? 0 : 255;
    for (size_t i = 0; i < pixels; i++) {
        for (size_t c = 0; c < 3; c++)
            rgb[3 * i + c] = (uint8_t)((inks[4 * i + c] ^ flip) * (inks[4 * i + 3] ^ flip) / 255);
    }
}

static gdbg_status *read_rows(j_decompress_ptr jpeg, float missing_fraction, gdbg_tensor *picture) {
    size_t height = jpeg->output_height, row_size = picture->count / height, done = 0;
    JSAMPARRAY inks = jpeg->out_color_space == JCS_CMYK
                          ? jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 4 * jpeg->output_width, 1)
                          : NULL;
    uint8_t *row = picture->data;
    for (; done < height && jpeg_read_scanlines(jpeg, inks ? inks : &row, 1); done++, row += row_size) {
        if (inks) inks_to_rgb(row, inks[0], jpeg->output_width, jpeg->saw_Adobe_marker);
    }
    if (done < height && (float)done / (float)height < 1 - missing_fraction) {
        return INVALID("the JPEG is cut short after %zu of its %zu rows", done, height);
    }
    memory_clear(row, (height - done) * row_size);
    return NULL;
}

// libjpeg may jump out of this, so it holds nothing that needs releasing.
static gdbg_status *read_picture(struct jpeg_decoder *decoder, gdbg_tensor **out) {
    const struct picture_options *options = decoder->options;
    j_decompress_ptr jpeg = &decoder->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg->src = &decoder->source;
    jpeg->progress = &decoder->progress;
    if (jpeg_read_header(jpeg, TRUE) != JPEG_HEADER_OK) return INVALID("the JPEG is cut short in its header");
    int channels = options->channels ? options->channels : MIN(jpeg->num_components, 3);
    if (channels != 1 && channels != 3) return INVALID("a JPEG gives 1 or 3 channels, not %d", channels);
    jpeg->out_color_space = channels == 1 ? JCS_GRAYSCALE : jpeg->out_color_space == JCS_CMYK ? JCS_CMYK : JCS_RGB;
    jpeg->scale_num = 1;
    jpeg->scale_denom = (unsigned)MAX(options->jpeg.ratio, 1);
    jpeg->do_fancy_upsampling = !options->jpeg.plain_upscaling;
    jpeg->dct_method = options->jpeg.accurate_dct ? JDCT_ISLOW : JDCT_IFAST;
    jpeg_calc_output_dimensions(jpeg);
    TRY(picture_new(DT_UINT8, jpeg->output_height, jpeg->output_width, channels, out));
    if (!jpeg_start_decompress(jpeg)) return INVALID("the JPEG is cut short");
    TRY(read_rows(jpeg, options->jpeg.missing_fraction, *out));
    // TensorFlow goes on to look for the end marker.
    if (options->as_tensorflow && jpeg->output_scanline == jpeg->output_height) jpeg_finish_decompress(jpeg);
    return NULL;
}

static gdbg_status *read_guarded(struct jpeg_decoder *decoder, gdbg_tensor **out) {
    if (setjmp(decoder->escape)) return decoder->error;
    return read_picture(decoder, out);
}

gdbg_status *picture_decode_jpeg(struct bytes contents, const struct picture_options *options, gdbg_tensor **out) {
    SCOPED(jpeg_decoder) decoder = {
        .source = {(const JOCTET *)contents.data, contents.size, leave_source, on_end_of_bytes, skip_bytes,
                   jpeg_resync_to_restart, leave_source},
        .progress = {on_progress},
        .options = options,
    };
    decoder.jpeg.err = jpeg_std_error(&decoder.errors);
    decoder.errors.error_exit = on_error;
    decoder.errors.output_message = on_warning;
    return read_guarded(&decoder, out);
}
