// Scaled dot-product attention, in float32 or float64: what the attention ops of every domain come down to. A block of
// queries is taken at a time, so the whole matrix of scores exists only if it is asked for.
#pragma once

#include "runtime/kernels/cores/core.h"
#include "runtime/kernels/onnx/recurrent_attention/heads.h"

// What is added to the scores, such as a mask. A step is 0 along an axis that is broadcast.
struct score_bias {
    const void *data; // NULL if there is none
    size_t batch_step, head_step, query_step;
    size_t count; // of the elements at `data`
    // For a device, in place of `data`. It may be a mask of bools, or lack the last keys, which then get -Inf.
    const gdbg_tensor *tensor;
};

// Of dense elements whose shape broadcasts to [batch, heads, queries, keys], with a last axis that has all the keys.
struct score_bias score_bias_of(const void *data, const struct shape *shape);

// Checks that an optional input has such a shape.
MUST_USE gdbg_status *score_bias_check(const struct kernel_call *call, int position, const struct heads *queries,
                                       size_t keys);
// The same for one that is ready to be added.
MUST_USE gdbg_status *score_bias_read(const struct kernel_call *call, int position, const struct heads *queries,
                                      size_t keys, struct score_bias *out);

// The keys of one item of the batch.
struct key_span {
    size_t count;        // those after them are padding, which plays no part
    int64_t first_query; // the position among them of the first query
};

enum score_stage { SCORES_SCALED, SCORES_CAPPED, SCORES_BIASED, SCORES_WEIGHTS };

// A query that -Inf or its position bars from every key gives zeros.
struct attention {
    struct heads queries, keys, values, out; // of one dtype, and as heads_check wants them
    double scale;
    double softcap; // if positive, tanh keeps the scores within it
    struct score_bias biases[2];

    const struct key_span *spans; // for each item of the batch
    bool causal;                  // keys after a query's position are hidden from it
    size_t window;                // unless 0, so are all but this many of the others
    bool skips_hidden;            // a hidden key has no score (0 in `scores`), rather than one that -Inf is added to

    const void *sinks;        // NULL, or for each head a score that takes its share of the softmax and has no value
    enum dtype softmax_dtype; // unless DT_INVALID, what the softmax's input and output are rounded to

    gdbg_tensor *scores; // NULL, or [batch, heads, queries, no fewer keys than any span has]
    enum score_stage stage;
};

// A device makes the whole matrix. It takes no padding, window, sinks, softmax_dtype or `scores`, and skips nothing.
MUST_USE gdbg_status *attention_run(const struct core_env *env, const struct attention *attention);

// Makes `scores` as an optional output, for the queries and that many keys.
MUST_USE gdbg_status *attention_output_scores(struct kernel_call *call, int position, size_t keys,
                                              struct attention *attention);

// The same span for each item of the batch, in the scratch arena.
MUST_USE gdbg_status *key_spans_new(struct kernel_call *call, size_t batch, struct key_span span,
                                    struct key_span **out);

// The node's `scale`, or if that is absent or 0, the usual one for the queries.
double attention_scale(const struct node *node, const struct heads *queries);

// For the core's own files.
typedef gdbg_status *attention_fn(const struct core_env *env, const struct attention *attention);
attention_fn attention_run_f32, attention_run_f64, attention_launch;
