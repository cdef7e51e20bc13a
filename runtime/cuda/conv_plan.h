// Convolutions as cuDNN's graph interface takes them. Its engine for a problem is chosen once, by its heuristics and
// never by timing, among those that are deterministic and keep full precision.
#pragma once

#include "runtime/cuda/stream.h"

enum conv_operand { OPERAND_IMAGES, OPERAND_FILTER, OPERAND_RESULTS, OPERAND_COUNT };

// As in conv_job, except that the filter is [out_channels, depth, height, width, channels / groups], and that each axis
// has as much padding after it as before. Problems are compared as bytes, so there are no gaps between the fields.
struct conv_problem {
    int64_t dtype, goal;
    int64_t batch, channels, out_channels, groups;
    struct window_axis axes[SPATIAL_AXES];
};

size_t conv_problem_bytes(const struct conv_problem *problem, enum conv_operand operand);

// The plan lasts until the next call. It is NULL if cuDNN has no engine that will do.
struct conv_plan;
MUST_USE const struct device_fault *conv_plan_find(struct device_stream *stream, const struct conv_problem *problem,
                                                   const struct conv_plan **out);

// The operands are aligned to OPERAND_ALIGNMENT.
MUST_USE const struct device_fault *conv_plan_run(struct device_stream *stream, const struct conv_plan *plan,
                                                  void *const operands[OPERAND_COUNT]);
