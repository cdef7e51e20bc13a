// The loops of the activations that fused ops apply too. They read row->in[0], which may be row->out.
#pragma once

#include "runtime/kernels/math/elementwise.h"

row_loop onnx_gelu_row_f32, onnx_gelu_row_f64;
row_loop onnx_gelu_tanh_row_f32, onnx_gelu_tanh_row_f64;
// x * sigmoid(row->parameter * x)
row_loop onnx_swish_row_f32, onnx_swish_row_f64;
