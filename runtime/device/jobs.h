// The work that a device does. gdbg has checked the shapes, and a job holds only sizes and the device's addresses.
// Arrays are dense and row-major, and images have their channels last unless a job says otherwise. The order of a job's
// arithmetic depends on its sizes alone. A device's compiler reads this, so it keeps to what C and C++ have in common.
#pragma once

#include "runtime/device/layer_jobs.h"
#include "runtime/device/maps.h"
#include "runtime/device/optimizer_step.h"
#include "runtime/device/philox_block.h"
#include "runtime/device/window_axis.h"
#include "runtime/elements/combination.h"
#include "runtime/elements/dtype.h"
#include "runtime/elements/health.h"

enum { JOB_MOST_AXES = 16, JOB_MOST_OPERANDS = 3 };

// `count` elements of a box. Steps are in bytes, and axis 0 is the outermost.
struct copy_job {
    char *to;
    const char *from; // NULL writes `value`
    uint64_t value;
    size_t element_size; // 1, 2, 4 or 8
    int rank;
    int64_t sizes[2 * JOB_MOST_AXES], to_steps[2 * JOB_MOST_AXES], from_steps[2 * JOB_MOST_AXES];
};

// `count` elements, in rows of `row`. The source is blocks of `block_rows` rows, and `picks` rows are taken from each.
// `batch_blocks` blocks in a row take the same positions.
struct gather_job {
    char *to;
    const char *from;
    const int64_t *positions; // -1 gives zeros
    size_t row, block_rows, picks, batch_blocks;
};

// `count` elements of the job's dtype, which is bool or a float of 16 bits or more. So is the other, or it is int32,
// int64 or uint64.
struct cast_job {
    void *to;
    const void *from;
    enum dtype to_dtype;
};

// `count` results. Steps count elements, and axis 0 is the innermost. `out` may be an operand. Each array has a dtype
// of its own, which is converted to or from the job's: bool, a float of 16 bits or more, int8, uint8, or for an operand
// int32 or int64.
struct map_job {
    enum map_formula formula;
    enum dtype out_dtype, dtypes[JOB_MOST_OPERANDS];
    int rank;
    void *out;
    const void *in[JOB_MOST_OPERANDS]; // NULL for those that the formula lacks
    double parameter, second_parameter;
    size_t sizes[JOB_MOST_AXES], steps[JOB_MOST_OPERANDS][JOB_MOST_AXES];
};

enum fold_kind { FOLD_SUM, FOLD_SQUARES, FOLD_PRODUCT, FOLD_MAX, FOLD_MIN };

// Turns [outer, length, inner] into the `count` elements of [outer, chunks, inner]. `length` may be 0.
struct fold_job {
    enum fold_kind kind;
    bool takes_root; // of each result, after dividing it
    void *out;
    const void *in;
    size_t length, inner, chunk, chunks;
    double divisor;
};

// The running sums or products of the `count` columns of [outer, length, inner].
struct scan_job {
    bool multiplies, exclusive, from_end;
    size_t length, inner;
    void *out;
    const void *in;
};

// The position of the best element in each of the `count` columns of [outer, length, inner]: the first of equals, or
// with `from_end` the last.
struct search_job {
    bool least, from_end;
    bool nan_wins; // otherwise it never does, and nor does an infinity at the wrong end
    size_t length, inner;
    double *out;
    const void *in;
};

// One pass of a merge sort of the `count` elements of `in`, in rows of `length` and in the order of
// kernels/reduce/top_k.h. `from` has their positions, in sorted runs of `run`, and each pair of those becomes one in
// `to`. Only the first `kept` of a run are read or written.
struct sort_job {
    bool least;
    size_t length, run, kept;
    size_t to_length; // of its rows
    int64_t *to;
    const int64_t *from; // NULL for runs of 1
    const void *in;
};

// The range of 0 and the numbers in each of `count` pieces of `length` elements, as pairs in `ranges`. If that is NULL
// there is one piece, whose range gives `scale` and `zero_point`.
struct calibration_job {
    size_t length, piece;
    float *ranges, *scale, *zero_point;
    const float *in;
};

// Non-maximum suppression in each of the `count` rows of `scores`, which is [images, classes, boxes]. A row of `picks`
// has `most` indices, and is padded with -1.
struct suppression_job {
    bool is_centred;
    size_t classes, boxes, most;
    float most_overlap, least_score;
    int64_t *picks;
    const float *corners, *scores;
    float *standings; // these two are scratch space, shaped like `scores`
    bool *has_met_nan;
};

// The rows of an operand, grouped by the row of the result that they update. Group i has the rows sources[starts[i]]
// to sources[starts[i + 1] - 1], and they go into row targets[i] in that order. A job counts the elements of one row
// for each group, so no two threads update the same element.
struct row_groups {
    const int64_t *targets, *starts, *sources;
    size_t row;
};

enum group_divisor { DIVIDE_BY_NOTHING, DIVIDE_BY_TERMS, DIVIDE_BY_ROOT };

struct scatter_job {
    enum combine how;
    enum group_divisor divisor; // of each result
    bool repeats;               // `in` is one element, which stands for all
    struct row_groups groups;
    void *out;
    const void *in;
};

// The `count` elements of [outer, resized, inner], from [outer, original, inner]. Each resized pixel is the weighted
// sum of the pixels sources[starts[i]] to sources[starts[i + 1] - 1].
struct blend_job {
    size_t original, resized, inner;
    const int64_t *starts, *sources;
    const double *weights;
    void *out;
    const void *in;
};

// `count` numbers from 0 to 1, with the bits that the CPU makes of the same stream.
struct random_job {
    struct philox stream;
    void *out;
};

// The `count` rows of [outer, classes, inner]. With either kind of labels, `inner` is 1 and `out` is the gradient of
// the cross entropy.
struct softmax_job {
    bool is_log;
    size_t classes, inner;
    void *out, *losses;
    const void *logits, *weights;
    const int64_t *indices;
};

// Batch normalisation of the `count` elements of [outer, channels, inner], or for JOB_RUNNING_STATISTICS and
// JOB_SCALE_GRAD of as many channels.
struct norm_job {
    bool training, unbiased; // the second is for the running variance
    size_t channels, inner, pixels;
    double epsilon, weight;
    void *out, *out_variance;
    const void *x, *mean, *variance, *scale, *offset; // for JOB_NORMALISE, a NULL scale is ones
    const void *old_mean, *old_variance;              // NULL if `weight` is 1
    const void *dy, *dy_sum, *centred_sum;            // the sums, for each channel, of dy and of dy * (x - mean)
};

enum pool_kind {
    POOL_MAX,            // NaN if any pixel is
    POOL_MAX_OF_NUMBERS, // passes over every NaN, and never gives less than the lowest finite value
    POOL_MAX_FROM_FIRST, // the first pixel wins until a greater one comes, so a NaN wins only by being first
    POOL_MAX_TO_LAST,    // a NaN replaces what came before it, and is replaced by what comes next; never in a job
    POOL_AVERAGE,
    POOL_KINDS,
};

// `count` elements of the result, or for JOB_POOL_GRAD of the images.
struct pool_job {
    enum pool_kind kind;
    bool counts_padding; // of which each axis has `after` at its end
    size_t channels;
    double lowest;
    void *out;
    const void *images, *results_grad;
    struct window_axis axes[SPATIAL_AXES];
    int64_t after[SPATIAL_AXES];
};

enum conv_goal { GOAL_RESULTS, GOAL_IMAGES, GOAL_FILTER };

// The `count` elements of one of three arrays, from the other two. For a gradient, `results` is that of the results.
// The filter is [depth, height, width, channels / groups, out_channels], and no array is empty.
struct conv_job {
    enum conv_goal goal;
    bool depthwise; // padding is zeros, and so then are the windows that a pixel lacks
    size_t batch, channels, out_channels, groups;
    void *images, *filter, *results;
    struct window_axis axes[SPATIAL_AXES];
};

// `count` products out[rows, columns] = a[rows, depth] * b[depth, columns], which lie `*_step` elements apart. A
// transposed operand is stored the other way round. No size is 0.
struct product_job {
    bool a_transposed, b_transposed;
    size_t rows, columns, depth, a_step, b_step;
    void *out;
    const void *a, *b;
    bool gives_float32; // from 16-bit operands
};

// One step of an optimizer on `count` elements. The settings, too, are on the device.
struct update_job {
    enum optimizer_kind kind;
    struct optimizer_step step;
    struct optimizer_row row;
    struct row_groups groups; // of a sparse gradient
};

// JOB_CHECK sets out->nan to 1 if any of `count` elements is not finite. JOB_MEASURE deals `length` elements out to
// `count` parts, and JOB_MERGE does so with `length` parts.
struct measure_job {
    struct tensor_stats *out;
    const void *in;
    size_t length;
};

enum job_kind {
    // For any dtype that suits a device.
    JOB_COPY,
    JOB_GATHER,
    JOB_CAST,
    JOB_CHECK,
    JOB_MEASURE,
    JOB_MERGE,
    JOB_SCATTER,
    // For any of its floats. The sums of 16-bit ones are float32 until the end.
    JOB_RANDOM,
    JOB_CONV,
    JOB_PRODUCT,
    JOB_SORT,
    // For float32 and float64.
    JOB_MAP,
    JOB_FOLD,
    JOB_SOFTMAX,
    JOB_NORMALISE,
    JOB_RUNNING_STATISTICS,
    JOB_NORMALISE_GRAD,
    JOB_SCALE_GRAD,
    JOB_POOL,
    JOB_POOL_GRAD,
    JOB_UPDATE,
    JOB_SCAN,
    JOB_SEARCH,
    JOB_BLEND,
    JOB_LAYER_NORM,
    JOB_ATTENTION,
    JOB_ROTATION,
    JOB_CELL,
    JOB_UNPACK,
    JOB_GRID,
    // For float32.
    JOB_CALIBRATE,
    JOB_SUPPRESS,
};

struct device_job {
    enum job_kind kind;
    enum dtype dtype;
    size_t count; // with 0 there is nothing to do
    union {
        struct copy_job copy;
        struct gather_job gather;
        struct cast_job cast;
        struct measure_job measure;
        struct map_job map;
        struct fold_job fold;
        struct softmax_job softmax;
        struct norm_job norm;
        struct pool_job pool;
        struct conv_job conv;
        struct product_job product;
        struct update_job update;
        struct scan_job scan;
        struct search_job search;
        struct sort_job sort;
        struct calibration_job calibration;
        struct suppression_job suppression;
        struct scatter_job scatter;
        struct blend_job blend;
        struct random_job random;
        struct layer_norm_job layer_norm;
        struct attention_job attention;
        struct rotation_job rotation;
        struct cell_job cell;
        struct unpack_job unpack;
        struct grid_job grid;
    };
    bool keeps_denormals;                   // of float32; device_launch sets it
    const struct tensor_stats *only_if_nan; // if given, a kernel does nothing unless JOB_CHECK has marked it
};
