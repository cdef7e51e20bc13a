// NonMaxSuppression, which is TensorFlow's within each class of each image.
#include "runtime/device/bounding_box.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/onnx/onnx.h"
#include "runtime/tensor/convert.h"

#include <math.h>

// The operands of TensorFlow's op.
enum { CORNERS, SCORES, MOST, MOST_OVERLAP, LEAST_SCORE, OPERANDS };
struct class_operands {
    gdbg_tensor *items[OPERANDS];
};

static void class_operands_free(struct class_operands *operands) {
    for (int i = 0; i < OPERANDS; i++) tensor_release(operands->items[i]);
}

static gdbg_status *read_settings(const struct kernel_call *call, int64_t boxes, gdbg_tensor **operands) {
    int most = onnx_input_index(call, 2), overlap = onnx_input_index(call, 3), score = onnx_input_index(call, 4);
    int64_t count = 0;
    double most_overlap = 0, least_score = -INFINITY;
    if (most >= 0) TRY(kernel_int(call, most, &count));
    if (overlap >= 0) TRY(kernel_double(call, overlap, &most_overlap));
    if (score >= 0) TRY(kernel_double(call, score, &least_score));
    if (!(most_overlap >= 0 && most_overlap <= 1)) return INVALID("iou_threshold is %g, not from 0 to 1", most_overlap);
    count = MIN(MAX(count, 0), boxes);
    TRY(tensor_from(DT_INT64, SCALAR_SHAPE, &count, &operands[MOST]));
    TRY(tensor_from(DT_FLOAT64, SCALAR_SHAPE, &most_overlap, &operands[MOST_OVERLAP]));
    return tensor_from(DT_FLOAT64, SCALAR_SHAPE, &least_score, &operands[LEAST_SCORE]);
}

// Boxes may be given as a centre and two sides.
static void read_corners(const struct kernel_call *call, size_t image, gdbg_tensor *out) {
    const float *boxes = tensor_element(call->in[0], image * out->count);
    float *corners = memcpy(out->data, boxes, tensor_size(out));
    if (!attr_int(call->node, "center_point_box")) return;
    for (size_t at = 0; at < out->count; at += 4) corners_of_centred(boxes + at, corners + at);
}

// Sets call->out[0] to the indices that one class picks. Its scratch space does not outlast it.
static gdbg_status *pick_in_class(const struct kernel_call *call, gdbg_tensor *const *operands) {
    SCOPED(arena) scratch = {0};
    struct kernel_call own = *call;
    own.in = operands, own.in_count = OPERANDS, own.expiring = 0, own.scratch = &scratch;
    return call->def->lender->compute(&own);
}

// All classes at once. The picks are int64 held in a float64 tensor, and come down to become `count` triples.
static gdbg_status *launch_suppression(const struct kernel_call *call, gdbg_tensor *const *operands, int64_t *selected,
                                       int64_t *count) {
    const gdbg_tensor *scores = call->in[1];
    int64_t classes = scores->shape.dims[1], rows = scores->shape.dims[0] * classes,
            most = tensor_int_at(operands[MOST], 0);
    if (most == 0) return NULL;
    struct suppression_job job = {attr_int(call->node, "center_point_box") != 0,
                                  (size_t)classes,
                                  (size_t)scores->shape.dims[2],
                                  (size_t)most,
                                  (float)tensor_double_at(operands[MOST_OVERLAP], 0),
                                  (float)tensor_double_at(operands[LEAST_SCORE], 0)};
    AUTO(gdbg_tensor) picks = NULL;
    AUTO(gdbg_tensor) standings = NULL;
    AUTO(gdbg_tensor) has_met_nan = NULL;
    TRY(tensor_new_on(call->device, DT_FLOAT64, SHAPE(rows, most), &picks));
    TRY(ADDRESS(call, picks, job.picks));
    TRY(tensor_new_on(call->device, DT_FLOAT32, &scores->shape, &standings));
    TRY(ADDRESS(call, standings, job.standings));
    TRY(tensor_new_on(call->device, DT_BOOL, &scores->shape, &has_met_nan));
    TRY(ADDRESS(call, has_met_nan, job.has_met_nan));
    TRY(ADDRESS(call, call->in[0], job.corners));
    TRY(ADDRESS(call, scores, job.scores));
    TRY(device_launch(call->device, &(struct device_job){JOB_SUPPRESS, DT_FLOAT32, (size_t)rows, .suppression = job}));
    TRY(tensor_fetch(picks));
    for (int64_t i = 0; i < rows * most; i++) {
        const int64_t triple[] = {i / most / classes, i / most % classes, ((const int64_t *)picks->data)[i]};
        if (triple[2] >= 0) memcpy(selected + 3 * (*count)++, triple, sizeof triple);
    }
    return NULL;
}

static gdbg_status *suppression_compute(struct kernel_call *call) {
    const gdbg_tensor *scores = call->in[1];
    TRY(kernel_expect_rank(call, 1, 3));
    int64_t classes = scores->shape.dims[1], boxes = scores->shape.dims[2], count = 0;
    SCOPED(class_operands) operands = {0};
    gdbg_tensor **items = operands.items;
    TRY(kernel_expect_shape(call, 0, SHAPE(scores->shape.dims[0], boxes, 4)));
    TRY(read_settings(call, boxes, items));
    if (scores->count == 0) return kernel_output(call, 0, SHAPE(0, 3));

    int64_t rows = (int64_t)scores->count / boxes, *selected = NULL;
    TRY(SCRATCH(call, selected, 3 * rows * *(const int64_t *)items[MOST]->data));
    if (call->device) {
        TRY(launch_suppression(call, items, selected, &count));
        return kernel_output_from(call, 0, SHAPE(count, 3), selected);
    }
    TRY(tensor_new(DT_FLOAT32, SHAPE(boxes, 4), &items[CORNERS]));
    for (int64_t row = 0; row < rows; row++) {
        if (row % classes == 0) read_corners(call, (size_t)(row / classes), items[CORNERS]);
        tensor_release(STEAL(items[SCORES]));
        TRY(tensor_view(call->in[1], DT_FLOAT32, SHAPE(boxes), (size_t)(row * boxes) * sizeof(float), &items[SCORES]));
        TRY(pick_in_class(call, items));
        AUTO(gdbg_tensor) picked = STEAL(call->out[0]);
        for (size_t i = 0; i < picked->count; i++, count++) {
            const int64_t triple[] = {row / classes, row % classes, ((const int64_t *)picked->data)[i]};
            memcpy(selected + 3 * count, triple, sizeof triple);
        }
    }
    return kernel_output_from(call, 0, SHAPE(count, 3), selected);
}

static bool device_suppresses(const struct node *node, struct kernel_choice choice) {
    (void)choice;
    return node->input_ports[0].dtype == DT_FLOAT32 && node->input_ports[1].dtype == DT_FLOAT32;
}

const struct kernel_def onnx_suppression_kernels[] = {
    {"NonMaxSuppression", DT_ANY, suppression_compute, ALL_OPSETS, .like = "NonMaxSuppressionV3",
     ON_DEVICE(device_suppresses)},
    {0},
};
