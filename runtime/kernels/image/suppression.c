// Non-maximum suppression: picks boxes by score, passing over those that overlap one already picked. The soft kind
// lowers their scores instead.
#include "runtime/kernels/kernel.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

struct suppression {
    int64_t most;
    float most_overlap, least_score;
    float softness; // 0 for the hard kind
    bool pads;
};

static gdbg_status *suppression_prepare(struct kernel_setup *setup) {
    struct suppression *defaults = NULL;
    TRY(KERNEL_PARAMS(setup, defaults));
    defaults->most_overlap = attr_float(setup->node, "iou_threshold");
    defaults->least_score = -FLT_MAX;
    defaults->pads = attr_bool(setup->node, "pad_to_max_output_size");
    return NULL;
}

// Later versions of the op take more of the settings as inputs.
static gdbg_status *read_settings(const struct kernel_call *call, struct suppression *settings) {
    *settings = *(const struct suppression *)call->params;
    TRY(kernel_expect_rank(call, 1, 1));
    TRY(kernel_expect_shape(call, 0, SHAPE((int64_t)call->in[1]->count, 4)));
    for (int input = 2; input < call->in_count; input++) TRY(kernel_expect_rank(call, input, 0));
    TRY(kernel_int(call, 2, &settings->most));
    float *const fields[] = {&settings->most_overlap, &settings->least_score, &settings->softness};
    for (int i = 0; i < MIN(call->in_count - 3, (int)ARRAY_SIZE(fields)); i++) {
        double value = 0;
        TRY(kernel_double(call, 3 + i, &value));
        *fields[i] = (float)value;
    }
    if (settings->most < 0) return INVALID("max_output_size must not be negative, but is %" PRId64, settings->most);
    if (!(settings->most_overlap >= 0 && settings->most_overlap <= 1)) {
        return INVALID("iou_threshold must be from 0 to 1, but is %g", settings->most_overlap);
    }
    return settings->softness >= 0 ? NULL
                                   : INVALID("soft_nms_sigma must not be negative, but is %g", settings->softness);
}

struct box {
    float top, left, bottom, right, area;
};

// Any two opposite corners will do.
static struct box box_of(const float corners[4]) {
    struct box box = {MIN(corners[2], corners[0]), MIN(corners[3], corners[1]), MAX(corners[2], corners[0]),
                      MAX(corners[3], corners[1]), 0};
    box.area = (box.bottom - box.top) * (box.right - box.left);
    return box;
}

static float intersection_over_union(const struct box *a, const struct box *b) {
    if (a->area <= 0 || b->area <= 0) return 0;
    float height = MIN(b->bottom, a->bottom) - MAX(b->top, a->top),
          width = MIN(b->right, a->right) - MAX(b->left, a->left);
    float shared = MAX(0, height) * MAX(0, width);
    return shared / (a->area + b->area - shared);
}

struct candidate {
    float score;
    size_t index;
    size_t compared; // with this many of the picked boxes
};

// A binary heap with the best candidate first.
struct ranking {
    struct candidate *items;
    size_t count;
};

static bool is_better(const struct candidate *a, const struct candidate *b) {
    return a->score > b->score || (a->score == b->score && a->index < b->index);
}

static void sink(struct ranking *ranking, size_t at) {
    struct candidate *items = ranking->items, sinking = items[at];
    for (size_t child = 2 * at + 1; child < ranking->count; at = child, child = 2 * at + 1) {
        child += child + 1 < ranking->count && is_better(&items[child + 1], &items[child]);
        if (!is_better(&items[child], &sinking)) break;
        items[at] = items[child];
    }
    items[at] = sinking;
}

static gdbg_status *rank_candidates(struct kernel_call *call, float least_score, struct ranking *ranking) {
    const float *scores = call->in[1]->data;
    TRY(SCRATCH(call, ranking->items, call->in[1]->count));
    for (size_t i = 0; i < call->in[1]->count; i++) {
        if (scores[i] > least_score) ranking->items[ranking->count++] = (struct candidate){scores[i], i, 0};
    }
    for (size_t i = ranking->count / 2; i > 0; i--) sink(ranking, i - 1);
    return NULL;
}

struct picks {
    struct box *boxes;
    int64_t *indices;
    float *scores;
    size_t count;
};

// The candidate's score after the picks that it has not met yet, or -inf if it is out.
static float rescore(const struct suppression *settings, const struct picks *picks, const struct candidate *candidate,
                     const struct box *box) {
    float score = candidate->score;
    for (size_t i = picks->count; i > candidate->compared && score > settings->least_score; i--) {
        float overlap = intersection_over_union(box, &picks->boxes[i - 1]);
        if (settings->softness > 0)
            score *= expf(-0.5F / settings->softness * overlap * overlap);
        else if (overlap > settings->most_overlap)
            return -INFINITY;
        else if (isnan(overlap))
            score *= 0; // as TensorFlow does
    }
    return score;
}

// A candidate whose score has changed goes back in line, if it is still high enough.
static void pick_boxes(const struct suppression *settings, const float *corners, struct ranking *ranking,
                       struct picks *picks) {
    while (picks->count < (size_t)settings->most && ranking->count) {
        struct candidate *best = &ranking->items[0];
        struct box box = box_of(corners + 4 * best->index);
        float score = rescore(settings, picks, best, &box);
        bool picked = score == best->score;
        if (picked) {
            picks->boxes[picks->count] = box;
            picks->indices[picks->count] = (int64_t)best->index;
            picks->scores[picks->count++] = score;
        }
        if (!picked && score > settings->least_score)
            *best = (struct candidate){score, best->index, picks->count};
        else
            *best = ranking->items[--ranking->count];
        sink(ranking, 0);
    }
}

static gdbg_status *suppression_compute(struct kernel_call *call) {
    struct suppression settings;
    struct ranking ranking = {0};
    struct picks picks = {0};
    TRY(read_settings(call, &settings));
    TRY(rank_candidates(call, settings.least_score, &ranking));
    size_t room = settings.pads ? (size_t)settings.most : MIN((size_t)settings.most, ranking.count);
    TRY(SCRATCH(call, picks.boxes, MIN(room, ranking.count)));
    TRY(SCRATCH_ZEROED(call, picks.indices, room));
    TRY(SCRATCH_ZEROED(call, picks.scores, room));
    pick_boxes(&settings, call->in[0]->data, &ranking, &picks);
    int64_t count = (int64_t)picks.count;
    const struct shape *shape = SHAPE(settings.pads ? settings.most : count);
    TRY(kernel_output_ints(call, 0, shape, picks.indices));
    if (call->out_count == 3) TRY(kernel_output_from(call, 1, shape, picks.scores));
    return call->out_count > 1 ? kernel_output_ints(call, call->out_count - 1, SCALAR_SHAPE, &count) : NULL;
}

const struct kernel_def image_suppression_kernels[] = {
    {"NonMaxSuppression", DT_ANY, suppression_compute, suppression_prepare},
    {"NonMaxSuppressionV2", DT_FLOAT32, suppression_compute, suppression_prepare},
    {"NonMaxSuppressionV3", DT_FLOAT32, suppression_compute, suppression_prepare},
    {"NonMaxSuppressionV4", DT_FLOAT32, suppression_compute, suppression_prepare},
    {"NonMaxSuppressionV5", DT_FLOAT32, suppression_compute, suppression_prepare},
    {0},
};
