// The recurrent networks of cuDNN, and where their parameters lie in the one vector that holds them all.
//
// A pass is one direction of one layer. The vector has each pass's weights, and after them all each pass's biases.
// The weights are a [units, inputs] matrix for each gate, a [units, outputs] matrix for each gate, and any projection,
// [outputs, units]. The biases are a vector for each of the gates' matrices.
#pragma once

#include "runtime/kernels/random/stream.h"

enum rnn_cell { CELL_RELU, CELL_TANH, CELL_LSTM, CELL_GRU };

// The params of every such op.
struct rnn_options {
    struct node_stream stream; // for dropout
    enum rnn_cell cell;
    size_t directions, projection; // the second is 0 if there is none
    float dropout;
    bool training, batch_major;
    bool may_skip_input; // if the input is as wide as the state
};
MUST_USE gdbg_status *rnn_prepare(struct kernel_setup *setup);

struct rnn_layout {
    size_t layers, directions, gates;
    size_t inputs, units, outputs; // of the first layer, of a cell, and of a pass
    bool projects;
    size_t weight_count, count;
};
MUST_USE gdbg_status *rnn_layout_of(const struct rnn_options *options, int64_t layers, int64_t units, int64_t inputs,
                                    struct rnn_layout *out);

// In elements from the start of the vector.
struct rnn_places {
    size_t inputs; // the width of the pass's input
    size_t input_weights, state_weights, projection, input_bias, state_bias;
};
struct rnn_places rnn_places_of(const struct rnn_layout *layout, size_t pass);
