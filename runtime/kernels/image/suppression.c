// Non-maximum suppression: picks boxes by score, passing over those that overlap one already picked. The soft kind
// lowers their scores instead.
#include "runtime/device/bounding_box.h"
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

struct box_candidate {
    float score;
    size_t index;
    size_t compared; // with this many of the picked boxes
};

// A binary heap with the best candidate first.
struct ranking {
    struct box_candidate *items;
    size_t count;
};

static bool is_better(const struct box_candidate *a, const struct box_candidate *b) {
    return a->score > b->score || (a->score == b->score && a->index < b->index);
}

static void sink(struct ranking *ranking, size_t at) {
    struct box_candidate *items = ranking->items, sinking = items[at];
    for (size_t child = 2 * at + 1; child < ranking->count; at = child, child = 2 * at + 1) {
        child += child + 1 < ranking->count && is_better(&items[child + 1], &items[child]);
        if (!is_better(&items[child], &sinking)) break;
        items[at] = items[child];
    }
    items[at] = sinking;
}

// The scores lie `step` apart, and the ranking has room for `count`.
static void rank_candidates(const float *scores, size_t step, size_t count, float least_score,
                            struct ranking *ranking) {
    ranking->count = 0;
    for (size_t i = 0; i < count; i++) {
        float score = scores[i * step];
        if (score > least_score) ranking->items[ranking->count++] = (struct box_candidate){score, i, 0};
    }
    for (size_t i = ranking->count / 2; i > 0; i--) sink(ranking, i - 1);
}

struct picks {
    struct bounding_box *boxes;
    int64_t *indices;
    float *scores;
    size_t count;
};

// The candidate's score after the picks that it has not met yet, or -inf if it is out.
static float rescore(const struct suppression *settings, const struct picks *picks,
                     const struct box_candidate *candidate, const struct bounding_box *box) {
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

// A candidate whose score has changed goes back in line, if it is still high enough. Boxes lie `step` floats apart.
static void pick_boxes(const struct suppression *settings, const float *corners, size_t step, struct ranking *ranking,
                       struct picks *picks) {
    while (picks->count < (size_t)settings->most && ranking->count) {
        struct box_candidate *best = &ranking->items[0];
        struct bounding_box box = box_of(corners + step * best->index);
        float score = rescore(settings, picks, best, &box);
        bool picked = score == best->score;
        if (picked) {
            picks->boxes[picks->count] = box;
            picks->indices[picks->count] = (int64_t)best->index;
            picks->scores[picks->count++] = score;
        }
        if (!picked && score > settings->least_score)
            *best = (struct box_candidate){score, best->index, picks->count};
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
    TRY(SCRATCH(call, ranking.items, call->in[1]->count));
    rank_candidates(call->in[1]->data, 1, call->in[1]->count, settings.least_score, &ranking);
    size_t room = settings.pads ? (size_t)settings.most : MIN((size_t)settings.most, ranking.count);
    TRY(SCRATCH(call, picks.boxes, MIN(room, ranking.count)));
    TRY(SCRATCH_ZEROED(call, picks.indices, room));
    TRY(SCRATCH_ZEROED(call, picks.scores, room));
    pick_boxes(&settings, call->in[0]->data, 4, &ranking, &picks);
    int64_t count = (int64_t)picks.count;
    const struct shape *shape = SHAPE(settings.pads ? settings.most : count);
    TRY(kernel_output_ints(call, 0, shape, picks.indices));
    if (call->out_count == 3) TRY(kernel_output_from(call, 1, shape, picks.scores));
    return call->out_count > 1 ? kernel_output_ints(call, call->out_count - 1, SCALAR_SHAPE, &count) : NULL;
}

// The overlaps are given, as a square matrix.
static gdbg_status *overlaps_compute(struct kernel_call *call) {
    int64_t count = (int64_t)call->in[1]->count, most = 0, picked = 0, *picks = NULL;
    struct ranking ranking = {0};
    for (int input = 1; input < call->in_count; input++) TRY(kernel_expect_rank(call, input, input == 1));
    TRY(kernel_expect_shape(call, 0, SHAPE(count, count)));
    TRY(kernel_int(call, 2, &most));
    TRY(SCRATCH(call, ranking.items, count));
    TRY(SCRATCH(call, picks, count));
    const float *overlaps = call->in[0]->data, most_overlap = *(const float *)call->in[3]->data;
    rank_candidates(call->in[1]->data, 1, (size_t)count, *(const float *)call->in[4]->data, &ranking);
    while (picked < most && ranking.count) {
        int64_t best = (int64_t)ranking.items[0].index, met = 0;
        while (met < picked && !(overlaps[best * count + picks[met]] > most_overlap)) met++;
        if (met == picked) picks[picked++] = best;
        ranking.items[0] = ranking.items[--ranking.count];
        sink(&ranking, 0);
    }
    return kernel_output_ints(call, 0, SHAPE(picked), picks);
}

// CombinedNonMaxSuppression: in each image, suppression within each class, and then the best of all classes.

struct detection {
    const float *corners;
    float score;
    size_t class_id, order;
};

struct detector {
    struct suppression settings;   // for one class
    size_t boxes, classes, shapes; // a box has one shape for all classes, or one for each
    int64_t most;
    struct ranking ranking;
    struct picks picks;
    struct detection *found;
};

struct combined_params {
    bool pad_per_class, clip_boxes;
};

static gdbg_status *combined_prepare(struct kernel_setup *setup) {
    struct combined_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->pad_per_class = attr_bool(setup->node, "pad_per_class");
    params->clip_boxes = attr_bool(setup->node, "clip_boxes");
    return NULL;
}

static gdbg_status *read_detector(const struct kernel_call *call, struct detector *out) {
    const struct combined_params *params = call->params;
    TRY(kernel_expect_rank(call, 1, 3));
    const int64_t *dims = call->in[1]->shape.dims;
    bool shared = shape_equal(&call->in[0]->shape, SHAPE(dims[0], dims[1], 1, 4));
    if (!shared) TRY(kernel_expect_shape(call, 0, SHAPE(dims[0], dims[1], dims[2], 4)));
    for (int input = 2; input < call->in_count; input++) TRY(kernel_expect_rank(call, input, 0));
    const int32_t *per_class = call->in[2]->data, *total = call->in[3]->data;
    const float *overlap = call->in[4]->data, *least_score = call->in[5]->data;
    if (*per_class <= 0 || *total <= 0)
        return INVALID("the sizes must be positive, but are %d and %d", *per_class, *total);
    if (!(*overlap >= 0 && *overlap <= 1)) return INVALID("iou_threshold must be from 0 to 1, but is %g", *overlap);
    *out = (struct detector){
        {*per_class, *overlap, *least_score}, (size_t)dims[1], (size_t)dims[2], shared ? 1 : (size_t)dims[2], *total};
    if (params->pad_per_class) out->most = MIN(out->most, *per_class * MIN(dims[2], INT32_MAX));
    return NULL;
}

static int compare_detections(const void *a, const void *b) {
    const struct detection *x = a, *y = b;
    if (x->score != y->score) return x->score > y->score ? -1 : 1;
    return (x->order > y->order) - (x->order < y->order);
}

// Returns how many it found; they are in order, best first.
static size_t detect(const struct kernel_call *call, struct detector *job, size_t image) {
    size_t count = 0, step = job->shapes * 4;
    for (size_t class_id = 0; class_id < job->classes && job->boxes; class_id++) {
        const float *corners =
            (const float *)call->in[0]->data + image * job->boxes * step + class_id % job->shapes * 4;
        const float *scores = (const float *)call->in[1]->data + image * job->boxes * job->classes + class_id;
        rank_candidates(scores, job->classes, job->boxes, job->settings.least_score, &job->ranking);
        job->picks.count = 0;
        pick_boxes(&job->settings, corners, step, &job->ranking, &job->picks);
        for (size_t i = 0; i < job->picks.count; i++, count++)
            job->found[count] = (struct detection){corners + (size_t)job->picks.indices[i] * step, job->picks.scores[i],
                                                   class_id, count};
    }
    qsort(job->found, count, sizeof *job->found, compare_detections);
    return MIN(count, (size_t)job->most);
}

static gdbg_status *combined_compute(struct kernel_call *call) {
    const struct combined_params *params = call->params;
    struct detector job;
    TRY(read_detector(call, &job));
    int64_t batch = call->in[1]->shape.dims[0];
    TRY(SCRATCH(call, job.ranking.items, job.boxes));
    TRY(SCRATCH(call, job.picks.boxes, job.boxes));
    TRY(SCRATCH(call, job.picks.indices, job.boxes));
    TRY(SCRATCH(call, job.picks.scores, job.boxes));
    TRY(SCRATCH(call, job.found, MIN(job.boxes, (size_t)job.settings.most) * job.classes));
    TRY(kernel_output_zeros(call, 0, SHAPE(batch, job.most, 4)));
    for (int slot = 1; slot <= 2; slot++) TRY(kernel_output_zeros(call, slot, SHAPE(batch, job.most)));
    TRY(kernel_output(call, 3, SHAPE(batch)));
    float *boxes = call->out[0]->data, *scores = call->out[1]->data, *classes = call->out[2]->data;
    bool clips = params->clip_boxes;
    for (size_t image = 0; image < (size_t)batch; image++) {
        size_t count = detect(call, &job, image), at = image * (size_t)job.most;
        ((int32_t *)call->out[3]->data)[image] = (int32_t)count;
        for (const struct detection *found = job.found; found < job.found + count; found++, at++) {
            for (size_t i = 0; i < 4; i++)
                boxes[4 * at + i] = clips ? MAX(0, MIN(1, found->corners[i])) : found->corners[i];
            scores[at] = found->score;
            classes[at] = (float)found->class_id;
        }
    }
    return NULL;
}

const struct kernel_def image_suppression_kernels[] = {
    {"NonMaxSuppression", DT_ANY, suppression_compute, suppression_prepare},
    {"NonMaxSuppressionV2", DT_FLOAT32, suppression_compute, suppression_prepare},
    {"NonMaxSuppressionV3", DT_FLOAT32, suppression_compute, suppression_prepare},
    {"NonMaxSuppressionV4", DT_FLOAT32, suppression_compute, suppression_prepare},
    {"NonMaxSuppressionV5", DT_FLOAT32, suppression_compute, suppression_prepare},
    {"NonMaxSuppressionWithOverlaps", DT_ANY, overlaps_compute},
    {"CombinedNonMaxSuppression", DT_ANY, combined_compute, combined_prepare},
    {0},
};
