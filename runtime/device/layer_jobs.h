// The jobs that each do the arithmetic of one kind of layer. jobs.h has the rules. Steps count elements.
#pragma once

#include "runtime/elements/dtype.h"

// Normalises `count` rows, as kernels/onnx/nn/layer_norm.h says. `out` may be `x`.
struct layer_norm_job {
    bool is_rms;
    size_t width, repeats, scale_count, bias_count;
    double epsilon, deviation_margin;
    void *out, *mean, *inverse_deviation; // the last two may be NULL
    const void *x, *scale, *bias;         // and so may these two
};

// Of a vector or a row for each item of the batch, head and position.
struct head_steps {
    size_t item, head, position;
};

struct attention_bias {
    const void *values; // may be NULL
    bool is_mask;       // of bools, which stand for 0 and -Inf
    size_t width;       // keys past it get -Inf
    struct head_steps steps;
};

// Turns the `count` rows of dot products in [batch, heads, queries, keys] into the weights of the values, in place, as
// kernels/onnx/recurrent_attention/attention.h says.
struct attention_job {
    bool causal;
    size_t heads, queries, keys;
    int64_t first_query;
    double scale, softcap;
    void *scores;
    struct attention_bias biases[2];
};

// The `count` elements of [batch, heads, length, size], turned as kernels/onnx/recurrent_attention/rotary.h says.
struct rotation_job {
    bool interleaved;
    size_t heads, length, size, pairs, table_width;
    struct head_steps steps; // of both
    void *out;
    const void *in, *cosines, *sines;
    const int64_t *rows;
};

// The number of gates.
enum recurrent_cell { CELL_RNN = 1, CELL_GRU = 3, CELL_LSTM = 4 };

// One step of ONNX's recurrent layers with their usual activations, for the `count` elements of [batch, size]. A GRU
// applies its reset gate after the product.
struct cell_job {
    enum recurrent_cell cell;
    bool reversed;
    size_t step, steps, size;
    const int32_t *lengths;      // may be NULL
    const void *inputs, *biases; // every step's input times its weights; NULL, or those of the input and of the state
    const void *products;        // `h` times its weights
    void *h, *c, *y, *y_h, *y_c; // the last three may be NULL
    size_t input_time, input_item, y_time, y_item, last_item;
};

// The `count` float32 elements of [columns, depth], from codes that are packed into blocks with a scale each.
struct unpack_job {
    size_t bits, depth, block_size, blocks;
    float *out;
    const uint8_t *codes, *packed_zeros; // at most one kind of zeros is given
    const float *scales, *zeros;
};

enum grid_mode { GRID_NEAREST, GRID_LINEAR, GRID_CUBIC };
enum grid_padding { GRID_ZEROS, GRID_BORDER, GRID_REFLECTION };
enum { GRID_MOST_AXES = 3 };

struct grid_attrs {
    int mode, padding;
    bool aligns_corners;
};

// The `count` elements of [batch, channels, out_pixels], sampled from planes of `sizes` as ONNX's GridSample does.
struct grid_job {
    struct grid_attrs attrs;
    int rank;
    int64_t sizes[GRID_MOST_AXES];
    size_t channels, in_pixels, out_pixels;
    void *out;
    const void *images, *grid;
};
