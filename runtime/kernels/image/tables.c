#include "runtime/kernels/registry.h"

extern const struct kernel_def image_crop_kernels[], image_resize_kernels[], image_patch_kernels[],
    image_suppression_kernels[], image_colour_kernels[], image_warp_kernels[];

const struct kernel_def *const image_tables[] = {
    image_crop_kernels,
    image_resize_kernels,
    image_patch_kernels,
    image_suppression_kernels,
    image_colour_kernels,
    image_warp_kernels,
    NULL,
};
