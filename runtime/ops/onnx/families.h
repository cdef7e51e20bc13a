// The traits of ONNX's ops, in one file for each folder of runtime/kernels/onnx/. Each is sorted as strcmp does it,
// with capitals first, and then by `since`.
#pragma once

#include "runtime/ops/dialect.h"

extern const struct traits_table onnx_control_traits, onnx_elementwise_traits, onnx_nn_traits, onnx_quantize_traits,
    onnx_recurrent_attention_traits, onnx_reduce_traits, onnx_shapes_traits, onnx_signal_image_traits, onnx_text_traits;
// Of DIALECT_MICROSOFT.
extern const struct traits_table onnx_contrib_traits;
