// Reading labels off CTC logits, greedily or by beam search, and how far such labels are from the truth.
#include "runtime/kernels/move.h"
#include "runtime/kernels/nn/ctc.h"
#include "runtime/kernels/sparse/sparse_tensor.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>

struct path {
    int64_t *labels;
    size_t length;
};

// `paths` has `count` for each sequence. Those of each rank make a sparse tensor, and the scores come last.
static gdbg_status *output_paths(struct kernel_call *call, const struct path *paths, size_t batch, int count,
                                 const double *scores) {
    for (int rank = 0; rank < count; rank++) {
        int64_t total = 0, longest = 0;
        for (size_t i = 0; i < batch; i++) {
            int64_t length = (int64_t)paths[i * (size_t)count + (size_t)rank].length;
            total += length;
            longest = MAX(longest, length);
        }
        TRY(kernel_output(call, rank, SHAPE(total, 2)));
        TRY(kernel_output(call, count + rank, SHAPE(total)));
        TRY(kernel_output_ints(call, 2 * count + rank, SHAPE(2), (const int64_t[]){(int64_t)batch, longest}));
        int64_t *index = call->out[rank]->data, *label = call->out[count + rank]->data;
        for (size_t i = 0; i < batch; i++) {
            struct path path = paths[i * (size_t)count + (size_t)rank];
            for (size_t j = 0; j < path.length; j++) {
                *index++ = (int64_t)i;
                *index++ = (int64_t)j;
                *label++ = path.labels[j];
            }
        }
    }
    int last = 3 * count;
    TRY(kernel_output(call, last, SHAPE((int64_t)batch, count)));
    convert_elements(call->out[last]->data, call->out[last]->dtype, scores, DT_FLOAT64, call->out[last]->count);
    return NULL;
}

struct decoder_params {
    int64_t blank_index, beam_width;
    bool merge_repeated;
};

static gdbg_status *decoder_prepare(struct kernel_setup *setup) {
    struct decoder_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->blank_index = attr_int(setup->node, "blank_index");
    params->merge_repeated = attr_bool(setup->node, "merge_repeated");
    params->beam_width = attr_int(setup->node, "beam_width");
    return NULL;
}

static gdbg_status *greedy_compute(struct kernel_call *call) {
    const struct decoder_params *params = call->params;
    struct ctc_logits logits;
    struct path *paths = NULL;
    double *scores = NULL, *step = NULL;
    TRY(ctc_read(call, 1, &logits));
    int64_t classes = (int64_t)logits.classes, blank = params->blank_index;
    if (blank < -classes || blank >= classes)
        return INVALID("blank_index is %" PRId64 ", but there are %" PRId64 " classes", blank, classes);
    bool merges = params->merge_repeated;
    TRY(SCRATCH_ZEROED(call, paths, logits.batch));
    TRY(SCRATCH_ZEROED(call, scores, logits.batch));
    TRY(SCRATCH(call, step, classes));
    for (size_t i = 0; i < logits.batch; i++) {
        TRY(SCRATCH(call, paths[i].labels, logits.lengths[i]));
        int64_t previous = -1;
        for (size_t t = 0; t < (size_t)logits.lengths[i]; t++) {
            tensor_read_doubles(logits.tensor, ctc_offset(&logits, i, t), logits.classes, step);
            int64_t best = 0;
            for (int64_t c = 1; c < classes; c++) best = step[c] > step[best] ? c : best;
            scores[i] -= step[best];
            if (best != (blank + classes) % classes && !(merges && best == previous))
                paths[i].labels[paths[i].length++] = best;
            previous = best;
        }
    }
    return output_paths(call, paths, logits.batch, 1, scores);
}

// Beam search. The prefixes that have ever been in the beam form a tree.

// Log probabilities of a prefix: by paths that end in a blank, in its last label, and in either.
struct odds {
    double blank, label, total;
};
static const struct odds impossible = {-INFINITY, -INFINITY, -INFINITY};

struct prefix {
    struct prefix *parent, *first_child, *sibling;
    int64_t label;
    struct odds before, now; // `now` is impossible once it has left the beam
};

struct beam_search {
    struct kernel_call *call;
    size_t width, count, worst, blank;
    struct prefix **beam, **branches; // the beam, and what it was before this step
    struct prefix **children;         // of one prefix, by label
    double *log_p;                    // of this step's classes
};

static int compare_prefixes(const void *a, const void *b) {
    double x = (*(struct prefix *const *)a)->now.total, y = (*(struct prefix *const *)b)->now.total;
    return (x < y) - (x > y);
}

static void find_worst(struct beam_search *search) {
    search->worst = 0;
    for (size_t i = 1; i < search->count; i++) {
        if (search->beam[i]->now.total < search->beam[search->worst]->now.total) search->worst = i;
    }
}

static bool makes_the_beam(const struct beam_search *search, double total) {
    return total > (search->count < search->width ? -INFINITY : search->beam[search->worst]->now.total);
}

// A label that repeats needs a blank in between.
static double odds_of_growing(const struct prefix *prefix, int64_t label) {
    return label == prefix->label ? prefix->before.blank : prefix->before.total;
}

static gdbg_status *grow(struct beam_search *search, struct prefix *prefix) {
    memory_clear(search->children, search->blank * sizeof(struct prefix *));
    for (struct prefix *child = prefix->first_child; child; child = child->sibling)
        search->children[child->label] = child;
    for (size_t label = 0; label < search->blank; label++) {
        struct prefix *child = search->children[label];
        if (child && child->now.total != -INFINITY) continue;
        double total = search->log_p[label] + odds_of_growing(prefix, (int64_t)label);
        if (!makes_the_beam(search, total)) {
            if (child) child->before = impossible;
            continue;
        }
        if (!child) {
            TRY(SCRATCH(search->call, child, 1));
            *child = (struct prefix){prefix, NULL, prefix->first_child, (int64_t)label, impossible, impossible};
            prefix->first_child = child;
        }
        child->now = (struct odds){-INFINITY, total, total};
        if (search->count == search->width) search->beam[search->worst]->now = impossible;
        search->beam[search->count == search->width ? search->worst : search->count++] = child;
        if (search->count == search->width) find_worst(search);
    }
    return NULL;
}

// Takes a beam that is in order, best first, one step on.
static gdbg_status *advance(struct beam_search *search) {
    size_t count = search->count;
    for (size_t i = 0; i < count; i++) {
        search->branches[i] = search->beam[i];
        search->beam[i]->before = search->beam[i]->now;
    }
    for (size_t i = 0; i < count; i++) {
        struct prefix *prefix = search->beam[i];
        struct odds *now = &prefix->now;
        if (prefix->parent && prefix->parent->now.total != -INFINITY)
            now->label = log_add(now->label, odds_of_growing(prefix->parent, prefix->label));
        if (prefix->parent) now->label += search->log_p[prefix->label];
        now->blank = prefix->before.total + search->log_p[search->blank];
        now->total = log_add(now->blank, now->label);
    }
    find_worst(search);
    for (size_t i = 0; i < count; i++) {
        if (makes_the_beam(search, search->branches[i]->before.total)) TRY(grow(search, search->branches[i]));
    }
    qsort(search->beam, search->count, sizeof(struct prefix *), compare_prefixes);
    return NULL;
}

static gdbg_status *path_of(struct kernel_call *call, const struct prefix *prefix, size_t steps, struct path *out) {
    const struct decoder_params *params = call->params;
    bool merges = params->merge_repeated;
    TRY(SCRATCH(call, out->labels, steps));
    out->labels += steps;
    for (; prefix->parent; prefix = prefix->parent) {
        if (merges && prefix->label == prefix->parent->label) continue;
        *--out->labels = prefix->label;
        out->length++;
    }
    return NULL;
}

static gdbg_status *search_sequence(struct beam_search *search, const struct ctc_logits *logits, size_t sequence) {
    struct prefix *root = NULL;
    TRY(SCRATCH(search->call, root, 1));
    *root = (struct prefix){.label = -1, .now = {0, -INFINITY, 0}};
    search->beam[0] = root;
    search->count = 1;
    for (size_t t = 0; t < (size_t)logits->lengths[sequence]; t++) {
        ctc_log_softmax(logits, sequence, t, search->log_p);
        TRY(advance(search));
    }
    return NULL;
}

static gdbg_status *beam_compute(struct kernel_call *call) {
    const struct decoder_params *params = call->params;
    struct ctc_logits logits;
    struct path *paths = NULL;
    double *scores = NULL;
    size_t wanted = (size_t)call->out_count / 3;
    TRY(ctc_read(call, 1, &logits));
    struct beam_search search = {call, (size_t)params->beam_width, .blank = logits.classes - 1};
    TRY(SCRATCH(call, search.beam, search.width));
    TRY(SCRATCH(call, search.branches, search.width));
    TRY(SCRATCH(call, search.children, logits.classes));
    TRY(SCRATCH(call, search.log_p, logits.classes));
    TRY(SCRATCH_ZEROED(call, paths, logits.batch * wanted));
    TRY(SCRATCH(call, scores, logits.batch * wanted));
    for (size_t i = 0; i < logits.batch; i++) {
        TRY(search_sequence(&search, &logits, i));
        if (search.count < wanted)
            return INVALID("top_paths is %zu, but sequence %zu has only %zu", wanted, i, search.count);
        for (size_t j = 0; j < wanted; j++) {
            TRY(path_of(call, search.beam[j], (size_t)logits.lengths[i], &paths[i * wanted + j]));
            scores[i * wanted + j] = search.beam[j]->now.total;
        }
    }
    return output_paths(call, paths, logits.batch, (int)wanted, scores);
}

// EditDistance: Levenshtein's, between the innermost rows of two sparse tensors.

// Takes from the front of `rest` the entries of the row at `position`.
static struct sparse take_row(struct sparse *rest, const struct shape *rows, size_t position) {
    struct sparse row = {.entries = rest->entries};
    for (; rest->count && sparse_position(rows, rest->entries->index) == position; rest->count--, rest->entries++)
        row.count++;
    return row;
}

static bool same_element(enum dtype dtype, const void *a, const void *b) {
    if (dtype == DT_STRING) return bytes_equal(*(const struct bytes *)a, *(const struct bytes *)b);
    return memcmp(a, b, dtype_size(dtype)) == 0;
}

// `costs` has room for one more than the entries of `b`.
static size_t edit_distance(enum dtype dtype, const struct sparse *a, const struct sparse *b, size_t *costs) {
    for (size_t j = 0; j <= b->count; j++) costs[j] = j;
    for (size_t i = 0; i < a->count; i++) {
        size_t diagonal = costs[0]++;
        for (size_t j = 0; j < b->count; j++) {
            size_t replaced = diagonal + !same_element(dtype, a->entries[i].value, b->entries[j].value);
            diagonal = costs[j + 1];
            costs[j + 1] = MIN(replaced, MIN(costs[j], diagonal) + 1);
        }
    }
    return costs[b->count];
}

struct distance_params {
    bool normalize;
};

static gdbg_status *distance_prepare(struct kernel_setup *setup) {
    struct distance_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->normalize = attr_bool(setup->node, "normalize");
    return NULL;
}

static gdbg_status *distance_compute(struct kernel_call *call) {
    const struct distance_params *params = call->params;
    struct sparse guesses, truths;
    size_t *costs = NULL;
    TRY(sparse_read(call, 0, 1, &guesses));
    TRY(sparse_read(call, 3, 1, &truths));
    if (guesses.shape.rank != truths.shape.rank || truths.shape.rank < 2) {
        return INVALID("the shapes %s and %s must have one rank, of at least 2", SHAPE_TEXT(&guesses.shape),
                       SHAPE_TEXT(&truths.shape));
    }
    struct shape rows = {.rank = truths.shape.rank - 1};
    for (int axis = 0; axis < rows.rank; axis++)
        rows.dims[axis] = MAX(guesses.shape.dims[axis], truths.shape.dims[axis]);
    TRY(kernel_output(call, 0, &rows));
    TRY(SCRATCH(call, costs, truths.count + 1));
    sparse_sort(&guesses);
    sparse_sort(&truths);
    bool normalizes = params->normalize;
    for (size_t i = 0; i < call->out[0]->count; i++) {
        struct sparse guess = take_row(&guesses, &rows, i), truth = take_row(&truths, &rows, i);
        float distance = (float)edit_distance(call->in[1]->dtype, &guess, &truth, costs);
        ((float *)call->out[0]->data)[i] = normalizes && distance != 0 ? distance / (float)truth.count : distance;
    }
    return NULL;
}

const struct kernel_def ctc_decoder_kernels[] = {
    {"CTCGreedyDecoder", DT_FLOAT32, greedy_compute, decoder_prepare},
    {"CTCGreedyDecoder", DT_FLOAT64, greedy_compute, decoder_prepare},
    {"CTCBeamSearchDecoder", DT_FLOAT32, beam_compute, decoder_prepare},
    {"CTCBeamSearchDecoder", DT_FLOAT64, beam_compute, decoder_prepare},
    {"EditDistance", DT_ANY, distance_compute, distance_prepare},
    {0},
};
