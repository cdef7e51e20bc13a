// EmbedLayerNormalization and QEmbedLayerNormalization. Only the rows that are looked up are made float32.
#include "runtime/kernels/cores/support.h"
#include "runtime/kernels/onnx/nn/layer_norm.h"
#include "runtime/kernels/onnx/nn/support.h"
#include "runtime/kernels/onnx/quantize/quantization.h"

#include <inttypes.h>

enum { IN_IDS, IN_SEGMENT_IDS, IN_WORDS, IN_POSITIONS, IN_SEGMENTS, IN_GAMMA, IN_BETA, IN_MASK, IN_POSITION_IDS };
enum { SCALE_DISTANCE = 6, ZERO_POINT_DISTANCE = 11 }; // in the quantised op, from a table's position to theirs
enum { OUT_OUTPUT, OUT_MASK_INDEX, OUT_SUM };
enum { PLAIN, QUANTISED };

static gdbg_status *read_quantization(struct kernel_call *call, int table, struct quantization *out) {
    *out = (struct quantization){0};
    if (call->def->variant == PLAIN) return NULL;
    TRY(arguments_expect_pair(call, table, table + SCALE_DISTANCE, "a table and its scale"));
    return quantization_of_tensor(call, table + SCALE_DISTANCE, table + ZERO_POINT_DISTANCE, out);
}

// Without `ids`, which start again when they run out, a token has the row of its position in the sequence.
static gdbg_status *find_rows(struct kernel_call *call, int table, const gdbg_tensor *ids, int64_t **out) {
    size_t length = (size_t)call->in[IN_IDS]->shape.dims[1];
    int64_t rows = onnx_input(call, table)->shape.dims[0];
    TRY(SCRATCH(call, *out, call->in[IN_IDS]->count));
    for (size_t token = 0; token < call->in[IN_IDS]->count; token++) {
        int64_t id = (*out)[token] = ids ? ((const int32_t *)ids->data)[token % ids->count] : (int64_t)(token % length);
        if (id < 0 || id >= rows) {
            return INVALID("token %zu of sequence %zu needs row %" PRId64 " of %s, which has %" PRId64, token % length,
                           token / length, id, argument_name(call, table), rows);
        }
    }
    return NULL;
}

static gdbg_status *launch_adding(const struct kernel_call *call, const gdbg_tensor *rows, const int64_t *picked,
                                  gdbg_tensor *sum) {
    size_t tokens = call->in[IN_IDS]->count;
    struct gather_job gather = {
        .positions = picked, (size_t)rows->shape.dims[1], (size_t)rows->shape.dims[0], tokens, 1};
    AUTO(gdbg_tensor) found = NULL;
    TRY(tensor_new_on(call->device, rows->dtype, &sum->shape, &found));
    TRY(launch_gather(call->device, found, rows, gather, tokens));
    return launch_map(call->device, MAP_AddV2, sum, (struct map_operands){{sum, found}, .count = 2});
}

// Adds a row of the table to each row of `sum`.
static gdbg_status *add_embeddings(struct kernel_call *call, int table, const gdbg_tensor *ids, gdbg_tensor *sum) {
    const gdbg_tensor *rows = onnx_input(call, table);
    struct quantization how;
    int64_t *picked = NULL;
    TRY(argument_expect_rank(call, table, 2));
    TRY(argument_expect_shape(call, table, SHAPE(rows->shape.dims[0], sum->shape.dims[2])));
    TRY(read_quantization(call, table, &how));
    TRY(find_rows(call, table, ids, &picked));
    if (call->device) return launch_adding(call, rows, picked, sum);
    size_t width = (size_t)sum->shape.dims[2];
    float *line = NULL, *out = sum->data, scale = how.scales ? *how.scales : 1, zero = how.zeros ? *how.zeros : 0;
    TRY(SCRATCH(call, line, width));
    for (size_t token = 0; token < call->in[IN_IDS]->count; token++, out += width) {
        convert_elements(line, DT_FLOAT32, tensor_element(rows, (size_t)picked[token] * width), rows->dtype, width);
        for (size_t i = 0; i < width; i++) out[i] += (line[i] - zero) * scale;
    }
    return NULL;
}

static gdbg_status *read_vector(struct kernel_call *call, int position, int64_t width, gdbg_tensor **out) {
    struct quantization how;
    TRY(argument_expect_shape(call, position, SHAPE(width)));
    TRY(read_quantization(call, position, &how));
    if (call->device) return transfer_convert(call->device, onnx_input(call, position), DT_FLOAT32, out);
    TRY(tensor_new(DT_FLOAT32, SHAPE(width), out));
    dequantize_run(call->pool, &how, onnx_input(call, position), *out);
    return NULL;
}

// How many tokens of each sequence the mask has.
static gdbg_status *output_mask_index(struct kernel_call *call) {
    const struct shape *shape = &call->in[IN_IDS]->shape;
    TRY(attr_expect_within(call->node, "mask_index_type", 0, 1));
    TRY(argument_expect_shape(call, IN_MASK, shape));
    int slot = onnx_output_slot(call, OUT_MASK_INDEX);
    if (slot < 0) return NULL;
    TRY(kernel_output_zeros(call, slot, SHAPE(shape->dims[0])));
    const int32_t *mask = argument_data(call, IN_MASK);
    int32_t *counts = call->out[slot]->data;
    for (size_t i = 0; mask && i < call->in[IN_IDS]->count; i++) counts[i / (size_t)shape->dims[1]] += mask[i] == 1;
    return NULL;
}

static gdbg_status *sum_embeddings(struct kernel_call *call, gdbg_tensor *sum) {
    const gdbg_tensor *ids = call->in[IN_IDS], *segments = onnx_input(call, IN_SEGMENT_IDS);
    const gdbg_tensor *positions = call->def->variant == PLAIN ? onnx_input(call, IN_POSITION_IDS) : NULL;
    if (positions && !shape_equal(&positions->shape, SHAPE(1, ids->shape.dims[1])))
        TRY(argument_expect_shape(call, IN_POSITION_IDS, &ids->shape));
    TRY(argument_expect_shape(call, IN_SEGMENT_IDS, &ids->shape));
    TRY(arguments_expect_pair(call, IN_SEGMENT_IDS, IN_SEGMENTS, "segment_ids and segment_embedding"));
    TRY(add_embeddings(call, IN_WORDS, ids, sum));
    TRY(add_embeddings(call, IN_POSITIONS, positions, sum));
    return segments ? add_embeddings(call, IN_SEGMENTS, segments, sum) : NULL;
}

static gdbg_status *embed_norm_compute(struct kernel_call *call) {
    TRY(kernel_expect_rank(call, IN_IDS, 2));
    TRY(argument_expect_rank(call, IN_WORDS, 2));
    const int64_t *tokens = call->in[IN_IDS]->shape.dims, width = onnx_input(call, IN_WORDS)->shape.dims[1];
    AUTO(gdbg_tensor) gamma = NULL;
    AUTO(gdbg_tensor) beta = NULL;
    AUTO(gdbg_tensor) sum = NULL;
    AUTO(gdbg_tensor) normalised = NULL;
    TRY(read_vector(call, IN_GAMMA, width, &gamma));
    TRY(read_vector(call, IN_BETA, width, &beta));
    TRY(tensor_new_for(call->device, DT_FLOAT32, SHAPE(tokens[0], tokens[1], width), &sum));
    TRY(core_clear(CORE_ENV(call), sum));
    TRY(tensor_new_for(call->device, DT_FLOAT32, &sum->shape, &normalised));
    TRY(sum_embeddings(call, sum));
    struct layer_norm norm = {sum,          (size_t)width,    attr_float(call->node, "epsilon"), .scale = gamma,
                              .bias = beta, .out = normalised};
    if (sum->count) TRY(layer_norm_run(CORE_ENV(call), &norm));
    TRY(output_converted(call, OUT_OUTPUT, normalised));
    TRY(output_converted(call, OUT_SUM, sum));
    return output_mask_index(call);
}

const struct kernel_def microsoft_embed_norm_kernels[] = {
    {"EmbedLayerNormalization", DT_ANY, embed_norm_compute, .variant = PLAIN, MICROSOFT_OP, DEVICE_MOVES},
    {"QEmbedLayerNormalization", DT_ANY, embed_norm_compute, .variant = QUANTISED, MICROSOFT_OP},
    {0},
};
