// What each quantised tensor costs the outputs. The quantised side is run on the plain side's values, which gives the
// error that each place makes alone. Then the plain side is run with one of those errors at a time.
#include "runtime/state/variable.h"
#include "runtime/tensor/convert.h"
#include "src/compare/steps.h"
#include "src/watch/progress.h"

#include <math.h>

// The trials' share of time is bounded: past their number, places are tried in groups, and the worst group is split.
#define ELEMENTS_FOR_TRIALS 1e10
enum { FEWEST_TRIALS = 32, MOST_TRIALS = 256 };

struct rounding_site {
    struct quantised_place place;
    const struct pair *pair;
    struct stashed error; // float32, in the plain side's layout
    bool is_measured;
};

struct site_group {
    size_t begin, end;
    double output_error;
};

struct quantisation_study {
    const struct pairing *pairing;
    int side; // that is quantised
    VEC(struct rounding_site) sites;
    size_t *site_of[2]; // by side and sample: one more than its place among the sites, or 0
    struct stash stash;
    struct site_group tried;
    struct progress progress;
    uint64_t trials_done;
};

static void quantisation_study_free(struct quantisation_study *study) {
    free(study->sites.items);
    free(study->site_of[SIDE_A]);
    free(study->site_of[SIDE_B]);
    stash_free(&study->stash);
    progress_free(&study->progress);
}

static bool is_quantised(const struct samples *samples) {
    for (size_t i = 0; i < samples->list.count; i++) {
        if (sample_is_quantised(samples->list.items[i])) return true;
    }
    return false;
}

// The pair with the plain value that a sample stands for, or NULL.
static const struct pair *pair_behind(const struct sample *sample) {
    if (!sample_is_compared(sample) && sample->carriage == CARRIES_DEQUANTISED) sample = sample->root;
    bool is_floats = sample_is_compared(sample) && sample->pair->difference.by == LIKENESS_ELEMENTS &&
                     dtype_is_float(sample_dtype(sample)) && !sample->pair->difference.exact;
    return is_floats ? sample->pair : NULL;
}

static bool follows_unpaired(const struct sample *sample) {
    for (int i = 0; i < sample->input_count; i++) {
        const struct sample *input = sample->inputs[i];
        if (input && !input->fixed && !sample_is_compared(input->root)) return true;
    }
    return false;
}

// A site is the first float with a plain value after any quantised op.
static gdbg_status *find_sites(struct quantisation_study *study) {
    const sample_list *samples = &study->pairing->sides[study->side].list;
    for (int side = SIDE_A; side <= SIDE_B; side++)
        TRY(NEW(study->site_of[side], study->pairing->sides[side].list.count));
    AUTO_FREE bool *is_rounded = NULL;
    TRY(NEW(is_rounded, samples->count));
    for (size_t i = 0; i < samples->count; i++) {
        const struct sample *sample = samples->items[i];
        is_rounded[i] = sample_is_quantised(sample);
        for (int k = 0; k < sample->input_count; k++)
            is_rounded[i] |= sample->inputs[k] && is_rounded[sample->inputs[k]->order];
        const struct pair *pair = pair_behind(sample);
        if (!is_rounded[i] || !pair) continue;
        is_rounded[i] = false;
        const struct sample *plain = pair->samples[!study->side];
        if (study->site_of[!study->side][plain->order]) continue;
        TRY(VEC_PUSH(&study->sites,
                     (struct rounding_site){{plain, sample, .spans_nodes = follows_unpaired(plain)}, pair}));
        study->site_of[study->side][i] = study->site_of[!study->side][plain->order] = study->sites.count;
    }
    return NULL;
}

// `a + sign * b`, in float32, where `b` is finite.
static gdbg_status *combine(gdbg_tensor *a, float sign, gdbg_tensor *b, gdbg_tensor **out) {
    AUTO(gdbg_tensor) sum = NULL;
    AUTO(gdbg_tensor) other = NULL;
    TRY(tensor_convert(a, DT_FLOAT32, &sum));
    TRY(tensor_convert(b, DT_FLOAT32, &other));
    TRY(tensor_unshare(&sum));
    float *x = sum->data;
    const float *y = other->data;
    for (size_t i = 0; i < sum->count; i++) x[i] = isfinite(y[i]) ? x[i] + sign * y[i] : x[i];
    *out = STEAL(sum);
    return NULL;
}

static gdbg_status *measure_site(struct quantisation_study *study, struct rounding_site *site, gdbg_tensor *rounded,
                                 gdbg_tensor *plain) {
    struct difference difference = {0};
    TRY(difference_of_values(plain, rounded, &difference));
    site->place.own_error = difference.relative;
    AUTO(gdbg_tensor) error = NULL;
    AUTO(gdbg_tensor) laid_out = NULL;
    TRY(combine(rounded, -1, plain, &error));
    struct shape shape = dump_entry_shape(site->place.plain->summary);
    TRY(layout_apply(site->pair->layout, study->side == SIDE_A, error, &shape, &laid_out));
    TRY(stash_put(&study->stash, laid_out, false, &site->error));
    site->is_measured = true;
    return NULL;
}

static gdbg_status *visit_quantised(void *context, struct sample *sample, gdbg_tensor *value, gdbg_tensor **output) {
    struct quantisation_study *study = context;
    const struct pair *pair = pair_behind(sample);
    AUTO(gdbg_tensor) plain = NULL;
    if (pair) TRY(pair_value_for(study->pairing, pair, study->side, &plain));
    if (!plain || !shape_equal(&plain->shape, &value->shape)) return NULL;
    size_t site = study->site_of[study->side][sample->order];
    if (site) TRY(measure_site(study, &study->sites.items[site - 1], value, plain));
    return replace_output(output, plain, &(bool){false});
}

static gdbg_status *add_error(const struct quantisation_study *study, const struct rounding_site *site,
                              gdbg_tensor *value, gdbg_tensor **output) {
    struct shape shape = dump_entry_shape(site->place.plain->summary);
    if (!site->is_measured || !shape_equal(&shape, &value->shape)) return NULL;
    AUTO(gdbg_tensor) error = NULL;
    AUTO(gdbg_tensor) sum = NULL;
    TRY(stash_get(&study->stash, site->error, DT_FLOAT32, &shape, &error));
    TRY(combine(value, 1, error, &sum));
    return replace_output(output, sum, &(bool){false});
}

static bool is_fetched(const struct pairing *pairing, int side, const struct sample *sample) {
    for (size_t i = 0; sample->root->is_output && i < pairing->outputs.count; i++) {
        if (pairing->outputs.items[i]->samples[side] == sample) return true;
    }
    return false;
}

static gdbg_status *visit_plain(void *context, struct sample *sample, gdbg_tensor *value, gdbg_tensor **output) {
    struct quantisation_study *study = context;
    struct site_group *group = &study->tried;
    int side = !study->side;
    // A variable takes its error where it is read.
    bool reads_variable = sample->source != sample && node_is_variable(sample->inputs[0]->source->tensor.node) &&
                          (!sample->inputs[0]->summary || sample->inputs[0] == sample->source);
    size_t site = study->site_of[side][(reads_variable ? sample->source : sample)->order];
    if (site > group->begin && site <= group->end) TRY(add_error(study, &study->sites.items[site - 1], value, output));
    if (!is_fetched(study->pairing, side, sample)) return NULL;
    AUTO(gdbg_tensor) before = NULL;
    TRY(sample_value(&study->pairing->sides[side], sample, &before));
    struct difference change = {0};
    TRY(difference_of_values(before, (*output)->dtype == value->dtype ? *output : value, &change));
    double error = change.exact ? (double)change.unequal / (double)MAX(before->count, 1) : change.relative;
    group->output_error = fmax(group->output_error, error);
    return NULL;
}

typedef VEC(struct site_group) group_list;

static gdbg_status *try_group(struct quantisation_study *study, struct driver *plain, struct site_group *group) {
    study->tried = *group;
    TRY(samples_replay(&study->pairing->sides[!study->side], plain, visit_plain, study));
    group->output_error = plain->phase == PHASE_FAILED ? INFINITY : study->tried.output_error;
    progress_update(&study->progress, ++study->trials_done, plain);
    return NULL;
}

static size_t count_trials(const struct samples *samples) {
    double elements = 1;
    for (size_t i = 0; i < samples->list.count; i++) elements += (double)MAX(sample_count(samples->list.items[i]), 0);
    return (size_t)fmax(FEWEST_TRIALS, fmin(MOST_TRIALS, ELEMENTS_FOR_TRIALS / elements));
}

static struct site_group *worst_to_split(const group_list *groups) {
    struct site_group *worst = NULL;
    for (size_t i = 0; i < groups->count; i++) {
        struct site_group *group = &groups->items[i];
        if (group->end - group->begin > 1 && (!worst || group->output_error > worst->output_error)) worst = group;
    }
    return worst;
}

// Halves a group, and then its worse half, down to one place.
static gdbg_status *split_down(struct quantisation_study *study, struct driver *plain, struct site_group *group,
                               group_list *groups) {
    struct site_group worse = *group, halves[2];
    *group = groups->items[--groups->count];
    while (worse.end - worse.begin > 1) {
        size_t middle = (worse.begin + worse.end) / 2;
        halves[0] = (struct site_group){worse.begin, middle};
        halves[1] = (struct site_group){middle, worse.end};
        for (int i = 0; i < 2; i++) TRY(try_group(study, plain, &halves[i]));
        bool second_is_worse = halves[1].output_error > halves[0].output_error;
        worse = halves[second_is_worse];
        TRY(VEC_PUSH(groups, halves[!second_is_worse]));
    }
    return VEC_PUSH(groups, worse);
}

static gdbg_status *try_sites(struct quantisation_study *study, struct driver *plain, group_list *groups) {
    size_t count = study->sites.count, trials = count_trials(&study->pairing->sides[!study->side]);
    size_t first_groups = count <= trials ? count : trials / 3;
    for (size_t i = 0; i < first_groups; i++) {
        struct site_group group = {i * count / first_groups, (i + 1) * count / first_groups};
        TRY(try_group(study, plain, &group));
        TRY(VEC_PUSH(groups, group));
    }
    for (struct site_group *worst = NULL; study->trials_done < trials && (worst = worst_to_split(groups));)
        TRY(split_down(study, plain, worst, groups));
    return NULL;
}

static int worst_first(const void *left, const void *right) {
    const struct quantised_place *a = left, *b = right;
    if (a->output_error != b->output_error) return a->output_error > b->output_error ? -1 : 1;
    return a->plain->order < b->plain->order ? -1 : 1;
}

static gdbg_status *rank(const struct quantisation_study *study, const group_list *groups,
                         struct quantisation_ranking *out) {
    out->side = study->side;
    for (size_t i = 0; i < groups->count; i++) {
        struct site_group group = groups->items[i];
        struct rounding_site site = study->sites.items[group.begin];
        site.place.output_error = group.output_error;
        if (group.end - group.begin > 1) {
            out->grouped += group.end - group.begin;
            out->worst_group = fmax(out->worst_group, group.output_error);
        } else if (site.is_measured && site.place.own_error > 0) {
            TRY(VEC_PUSH(&out->places, site.place));
        }
    }
    if (out->places.count) qsort(out->places.items, out->places.count, sizeof *out->places.items, worst_first);
    return NULL;
}

gdbg_status *rank_quantisation(struct comparison *comparison, struct driver *const drivers[2]) {
    const struct pairing *pairing = &comparison->pairing;
    SCOPED(quantisation_study) study = {pairing, is_quantised(&pairing->sides[SIDE_B])};
    if (is_quantised(&pairing->sides[SIDE_A]) == (study.side == SIDE_B) || !pairing->outputs.count) return NULL;
    TRY(find_sites(&study));
    if (!study.sites.count) return NULL;
    TRY(samples_replay(&pairing->sides[study.side], drivers[study.side], visit_quantised, &study));
    study.progress = progress_start(drivers[SIDE_A]->notifier, 0);
    study.progress.purpose = "trying each quantised tensor";
    AUTO_FREE group_list groups = {0};
    TRY(try_sites(&study, drivers[!study.side], &groups));
    TRY(rank(&study, &groups, &comparison->quantisation));
    return undo_trials(drivers[SIDE_A]);
}
