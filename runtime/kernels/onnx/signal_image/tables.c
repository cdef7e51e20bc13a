// Signals and images: the tables of this folder.
#include "runtime/kernels/tables.h"

// clang-format off
#define TABLES(X) \
    X(onnx_decoder_kernels) X(onnx_grid_kernels) X(onnx_region_kernels_f32) X(onnx_region_kernels_f64) \
    X(onnx_resize_kernels) X(onnx_suppression_kernels) X(onnx_transform_kernels) X(onnx_window_kernels)

DEFINE_TABLE_LIST(onnx_signal_image_tables, TABLES)
// clang-format on
