// The decoders behind picture_decode. `*out` may hold a reference even after a failure.
#pragma once

#include "runtime/codecs/picture.h"

MUST_USE gdbg_status *picture_decode_png(struct bytes contents, const struct picture_options *options,
                                         gdbg_tensor **out);
MUST_USE gdbg_status *picture_decode_jpeg(struct bytes contents, const struct picture_options *options,
                                          gdbg_tensor **out);
MUST_USE gdbg_status *picture_decode_bmp(struct bytes contents, const struct picture_options *options,
                                         gdbg_tensor **out);
MUST_USE gdbg_status *picture_decode_pnm(struct bytes contents, const struct picture_options *options,
                                         gdbg_tensor **out);

// Refuses sizes that only a damaged or hostile file would claim.
MUST_USE gdbg_status *picture_new(enum dtype dtype, int64_t height, int64_t width, int channels, gdbg_tensor **out);
