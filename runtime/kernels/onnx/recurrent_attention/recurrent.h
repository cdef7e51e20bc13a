// Recurrent layers, in float32 or float64. The inputs of all steps are multiplied by their weights at once. Each
// direction and each group of sequences then goes through its steps on one thread. A row's variant is its cell.
#pragma once

#include "runtime/device/layer_jobs.h"
#include "runtime/kernels/cores/core.h"
#include "runtime/kernels/onnx/recurrent_attention/arguments.h"
#include "runtime/kernels/onnx/recurrent_attention/named_activation.h"

// The positions of the inputs. RNN and GRU lack the last two.
enum { RNN_X, RNN_W, RNN_R, RNN_B, RNN_LENGTHS, RNN_INITIAL_H, RNN_INITIAL_C, RNN_PEEPHOLES };

// Multiplies `count` dense rows by one direction's part of input RNN_W or RNN_R. It may be called on any thread, so
// its work space must come from `env`.
typedef gdbg_status *recurrent_product_fn(const struct core_env *env, const struct kernel_call *call, int weights,
                                          size_t direction, const void *rows, size_t count, void *out);

MUST_USE gdbg_status *recurrent_prepare(struct kernel_setup *setup);

// With a `product` of its own an LSTM has transposed weights, and the whole batch takes each step together.
MUST_USE gdbg_status *recurrent_compute_with(struct kernel_call *call, recurrent_product_fn *product);

// The rest is for this folder's own files.

struct recurrent_attrs {
    enum recurrent_cell cell;
    size_t directions;
    bool reversed; // the only direction is
    bool batch_first, couples_gates, linear_before_reset;
    float clip; // of the input of each gate's activation
    struct named_activation activations[2][3];
};

struct recurrent_layer {
    const struct kernel_call *call;
    const struct recurrent_attrs *attrs;
    recurrent_product_fn *product; // may be NULL
    size_t steps, batch, input_size, hidden_size;
    const int32_t *lengths;     // may be NULL
    gdbg_tensor *y, *y_h, *y_c; // NULL, or zeros
};

typedef gdbg_status *recurrent_fn(const struct core_env *env, const struct recurrent_layer *layer);
recurrent_fn recurrent_run_f32, recurrent_run_f64, recurrent_launch;
