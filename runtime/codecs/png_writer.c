#include "runtime/codecs/png_writer.h"

#include "base/memory.h"

#include <png.h>

static void *png_allocate(png_structp png, png_alloc_size_t size) {
    (void)png;
    return memory_alloc(size, 1);
}

static void png_append(png_structp png, png_bytep data, size_t size) { text_append(png_get_io_ptr(png), data, size); }

static void png_give_up(png_structp png, const char *message) {
    (void)message;
    png_longjmp(png, 1);
}

static bool write_png(png_structp png, png_infop info, const struct raster *raster, struct text *out) {
    static const int color_types[] = {[1] = PNG_COLOR_TYPE_GRAY,
                                      [2] = PNG_COLOR_TYPE_GRAY_ALPHA,
                                      [3] = PNG_COLOR_TYPE_RGB,
                                      [4] = PNG_COLOR_TYPE_RGBA};
    if (setjmp(png_jmpbuf(png))) return false;
    png_set_write_fn(png, out, png_append, NULL);
    png_set_user_limits(png, RASTER_MOST_PIXELS, RASTER_MOST_PIXELS);
    png_set_compression_mem_level(png, 9);
    if (raster->effort) png_set_compression_level(png, raster->effort - 1);
    png_set_IHDR(png, info, (uint32_t)raster->width, (uint32_t)raster->height, 8 << raster->sixteen_bits,
                 color_types[raster->channels], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    png_set_swap(png);
    for (size_t y = 0; y < raster->height; y++)
        png_write_row(png, raster->levels + (y * raster->width * raster->channels << raster->sixteen_bits));
    png_write_end(png, NULL);
    return true;
}

gdbg_status *raster_add_png(const struct raster *raster, struct text *out) {
    png_structp png =
        png_create_write_struct_2(PNG_LIBPNG_VER_STRING, NULL, png_give_up, png_give_up, NULL, png_allocate, NULL);
    png_infop info = png_create_info_struct(png);
    bool written = info && write_png(png, info, raster, out);
    png_destroy_write_struct(&png, &info);
    return written ? text_status(out) : status_no_memory();
}
