#include "src/job/job.h"

#include "runtime/codecs/npy.h"
#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/import/capture.h"
#include "runtime/import/onnx/model.h"
#include "runtime/tensor/strided.h"
#include "src/job/captured.h"
#include "src/job/choices.h"
#include "src/job/container_feeds.h"
#include "src/job/graph_hints.h"
#include "src/job/inner_tensors.h"
#include "src/job/tensor_files.h"
#include "src/values/forms.h"

#include <inttypes.h>

static void free_one_kind(struct job *job) {
    run_free(job->start);
    if (!job->is_call) plan_free(job->plan);
    for (size_t i = 0; i < job->visits.count; i++) session_snapshot_free(job->visits.items[i]);
    free(job->visits.items);
    status_free(job->gave_up);
    for (size_t i = 0; i < job->feeds.count; i++) tensor_release(job->feeds.items[i].value);
    free(job->feeds.items);
    free(job->fetches.items);
    free(job->targets.items);
    free(job);
}

void job_free(struct job *job) {
    while (job) {
        struct job *next = job->next_kind;
        free_one_kind(job);
        job = next;
    }
}

static gdbg_status *copy_one_kind(const struct job *job, struct job *copy) {
    *copy = (struct job){
        .minibatch = job->minibatch, .seed = job->seed, .automatic = job->automatic, .capture = job->capture};
    for (size_t i = 0; i < job->feeds.count; i++) {
        TRY(VEC_PUSH(&copy->feeds, job->feeds.items[i]));
        tensor_retain(job->feeds.items[i].value);
    }
    for (size_t i = 0; i < job->fetches.count; i++) TRY(VEC_PUSH(&copy->fetches, job->fetches.items[i]));
    for (size_t i = 0; i < job->targets.count; i++) TRY(VEC_PUSH(&copy->targets, job->targets.items[i]));
    return NULL;
}

gdbg_status *job_copy(const struct job *job, struct job **out) {
    AUTO(job) copy = NULL;
    for (struct job **kind = &copy; job; job = job->next_kind, kind = &(*kind)->next_kind) {
        TRY(NEW(*kind, 1));
        TRY(copy_one_kind(job, *kind));
    }
    *out = STEAL(copy);
    return NULL;
}

struct job *job_of_run(struct job *job, uint64_t run) {
    const struct capture_run *captured =
        job->next_kind ? capture_run(job->capture, MIN(run, job->capture->run_count)) : NULL;
    for (size_t kind = captured ? captured->kind : 0; kind; kind--) job = job->next_kind;
    return job;
}

gdbg_status *job_request(const struct job *job, edge_list *fed, struct run_request *out) {
    for (size_t i = 0; i < job->feeds.count; i++) TRY(VEC_PUSH(fed, job->feeds.items[i].tensor));
    *out = (struct run_request){fed->items, job->fetches.items, job->targets.items,
                                fed->count, job->fetches.count, job->targets.count};
    return NULL;
}

// Feeds

struct feed *job_find_feed(const struct job *job, struct edge tensor) {
    for (size_t i = 0; i < job->feeds.count; i++) {
        if (edge_equal(job->feeds.items[i].tensor, tensor)) return &job->feeds.items[i];
    }
    return NULL;
}

gdbg_status *feed_check_shape(struct edge tensor, const struct shape *given) {
    if (!node_is_model_input(tensor.node)) return NULL;
    const struct shape *declared = attr_shape(tensor.node, "shape");
    if (shape_compatible(declared, given)) return NULL;
    gdbg_status *status = INVALID("it takes shape %s, but was fed %s", SHAPE_TEXT(declared), SHAPE_TEXT(given));
    return status_detail(status, STATUS_NODE, tensor.node->name);
}

bool feed_fits_transposed(struct edge tensor, const struct shape *given, int order[MAX_RANK]) {
    struct shape declared = declared_shape(tensor), moved = *given;
    int rank = given->rank;
    if (!node_is_model_input(tensor.node) || shape_compatible(&declared, given)) return false;
    for (int shift = 1; rank >= 3 && shift >= -1; shift -= 2) {
        for (int axis = 0; axis < rank; axis++) {
            order[axis] = axis ? 1 + (axis - 1 + shift + rank - 1) % (rank - 1) : 0;
            moved.dims[axis] = given->dims[order[axis]];
        }
        if (shape_compatible(&declared, &moved)) return true;
    }
    return false;
}

// The feed's value, in the layout and the container that its tensor takes.
static gdbg_status *fit_value(const struct job *job, struct feed *feed, gdbg_tensor **out) {
    struct shape given = feed->value->shape;
    if (feed->batched) given.dims[0] = MIN(given.dims[0], job->minibatch);
    int order[MAX_RANK];
    AUTO(gdbg_tensor) transposed = NULL;
    feed->transposed = job->shares_feeds && feed_fits_transposed(feed->tensor, &given, order);
    TRY(feed->transposed ? tensor_transpose(NULL, feed->value, order, &transposed)
                         : feed_check_shape(feed->tensor, &given));
    return feed_wrap(feed->tensor, transposed ? transposed : feed->value, out);
}

static gdbg_status *cast_value(const struct feed *feed, gdbg_tensor **out) {
    enum dtype dtype = feed->value->dtype == DT_VARIANT ? edge_dtype(feed->tensor) : feed_dtype(feed->tensor);
    return value_cast(feed->value, dtype == DT_INVALID ? feed->value->dtype : dtype, out);
}

static gdbg_status *set_feed(struct job *job, struct feed feed) {
    AUTO(gdbg_tensor) fitted = NULL;
    TRY(fit_value(job, &feed, &fitted));
    feed.value = fitted;
    struct feed *earlier = job_find_feed(job, feed.tensor);
    if (earlier) {
        tensor_release(earlier->value);
        *earlier = feed;
    } else {
        TRY(VEC_PUSH(&job->feeds, feed));
    }
    tensor_retain(feed.value);
    return NULL;
}

gdbg_status *job_feed_shaped(struct job *job, struct edge tensor, const struct shape *shape, const char *text,
                             bool made_up) {
    struct value_target target = {edge_name(tensor).stem, feed_dtype(tensor), *shape, job->seed};
    AUTO(gdbg_tensor) value = NULL;
    TRY(value_parse(text, &target, &value));
    return set_feed(job, (struct feed){tensor, value, made_up, made_up || filler_matches(text)});
}

gdbg_status *job_feed(struct job *job, struct edge tensor, const char *text) {
    struct shape shape = declared_shape(tensor);
    if (!is_tensor_file(tensor.node->graph->model, text) || path_is_folder(text))
        return job_feed_shaped(job, tensor, &shape, text, false);
    AUTO(gdbg_tensor) value = NULL;
    TRY(onnx_load_tensor(text, NULL, &value));
    return status_prefix(job_feed_as(job, (struct feed){tensor, value}), "the value for %s%s", EDGE_ARGS(tensor));
}

gdbg_status *job_feed_as(struct job *job, struct feed feed) {
    AUTO(gdbg_tensor) value = NULL;
    TRY(cast_value(&feed, &value));
    feed.value = value;
    plan_free(STEAL(job->plan));
    return set_feed(job, feed);
}

// An array is dealt out in minibatches unless its tensor's own first dimension says that it is meant whole.
static gdbg_status *feed_array(struct job *job, struct edge tensor, gdbg_tensor *array) {
    AUTO(gdbg_tensor) value = NULL;
    TRY(value_cast(array, feed_dtype(tensor) == DT_INVALID ? array->dtype : feed_dtype(tensor), &value));
    struct shape declared = declared_shape(tensor);
    bool fixed_rows = declared.rank > 0 && declared.dims[0] >= 0 && declared.dims[0] != job->minibatch;
    bool batched = job->minibatch && value->shape.rank > 0 && !fixed_rows && edge_dtype(tensor) != DT_VARIANT;
    if (batched && value->shape.dims[0] == 0) return INVALID("it has no rows for --minibatch to deal out");
    for (const struct feed *other = job->feeds.items; batched && other && other < job->feeds.items + job->feeds.count;
         other++) {
        if (other->batched && other->value->shape.dims[0] != value->shape.dims[0]) {
            return INVALID("it has %" PRId64 " rows and '%s' has %" PRId64 ", so --minibatch cannot keep them in step",
                           value->shape.dims[0], edge_name(other->tensor).stem, other->value->shape.dims[0]);
        }
    }
    return set_feed(job, (struct feed){tensor, value, .from_file = true, .batched = batched});
}

static gdbg_status *feed_file(struct job *job, const struct model *model, const char *path, bool skips_unknown) {
    SCOPED(named_tensors) arrays = {0};
    TRY(is_tensor_file(model, path) ? tensor_files_load(model, path, &arrays) : npz_read(path, &arrays));
    for (size_t i = 0; i < arrays.list.count; i++) {
        const struct named_tensor *array = &arrays.list.items[i];
        struct edge tensor = {0};
        gdbg_status *unknown = status_prefix(job_find_tensor(job, model, array->name, &tensor), "%s", path);
        if (unknown && !skips_unknown) return unknown;
        if (!status_ok(unknown)) continue;
        TRY(status_prefix(feed_array(job, tensor, array->tensor), "%s: '%s'", path, array->name));
    }
    return NULL;
}

static gdbg_status *feed_assignment(struct job *job, const struct model *model, const char *assignment,
                                    bool skips_unknown) {
    const char *equals = find_equals_after_name(model, assignment);
    if (!equals) return INVALID("--feed takes TENSOR=VALUE, not '%s'", assignment);
    AUTO_FREE char *name = memory_string((struct bytes){assignment, (size_t)(equals - assignment)});
    TRY(ALLOCATED(name));
    struct edge tensor = {0};
    AUTO(gdbg_status) unknown = status_prefix(job_find_tensor(job, model, name, &tensor), "--feed");
    if (unknown) return skips_unknown ? NULL : STEAL(unknown);
    return job_feed(job, tensor, equals + 1);
}

// Minibatches

// The feed whose tensor takes only whole minibatches, or NULL.
static const struct feed *feed_of_fixed_size(const struct job *job) {
    for (size_t i = 0; i < job->feeds.count; i++) {
        const struct feed *feed = &job->feeds.items[i];
        struct shape declared = declared_shape(feed->tensor);
        if (feed->batched && declared.rank > 0 && declared.dims[0] >= 0) return feed;
    }
    return NULL;
}

struct epoch_size job_epoch_size(const struct job *job) {
    struct epoch_size size = {0};
    for (size_t i = 0; i < job->feeds.count && !size.rows; i++) {
        if (job->feeds.items[i].batched) size.rows = (uint64_t)job->feeds.items[i].value->shape.dims[0];
    }
    if (!size.rows) return size;
    uint64_t batch = (uint64_t)job->minibatch, short_batch = size.rows % batch;
    size.rows_fed = short_batch && feed_of_fixed_size(job) ? size.rows - short_batch : size.rows;
    size.runs = (size.rows_fed + batch - 1) / batch;
    return size;
}

uint64_t job_period(const struct job *job) {
    return job->capture ? job->capture->run_count : MAX(job_epoch_size(job).runs, 1);
}

struct row_range job_rows(const struct job *job, uint64_t run) {
    struct epoch_size size = job_epoch_size(job);
    if (!size.runs) return (struct row_range){0};
    uint64_t batch = (uint64_t)job->minibatch, first = (run - 1) % size.runs * batch;
    return (struct row_range){first, MIN(batch, size.rows_fed - first)};
}

static void announce_dropped_rows(const struct job *job, const struct notifier *notifier) {
    struct epoch_size size = job_epoch_size(job);
    if (size.rows_fed == size.rows) return;
    notify(notifier,
           "'%s' takes exactly %" PRId64 " rows, so each epoch leaves out the last %" PRIu64 " of the %" PRIu64 ".",
           edge_name(feed_of_fixed_size(job)->tensor).stem, job->minibatch, size.rows - size.rows_fed, size.rows);
}

// `arrays` are those of the capture's run, or none if they are yet to be read.
static gdbg_status *captured_value(const struct job *job, struct feed feed, uint64_t run, struct named_tensors *arrays,
                                   gdbg_tensor **out) {
    const struct capture_run *captured = capture_run(feed.capture, run);
    if (!captured) return status_new(GDBG_OUT_OF_RANGE, "the capture ends with run %zu", feed.capture->run_count);
    if (!arrays->list.count) TRY(capture_file_read(&captured->feeds, arrays));
    for (size_t i = 0; i < arrays->list.count; i++) {
        if (strcmp(arrays->list.items[i].name, feed.key) != 0) continue;
        AUTO(gdbg_tensor) cast = NULL;
        feed.value = arrays->list.items[i].tensor;
        gdbg_status *status = cast_value(&feed, &cast);
        feed.value = cast;
        return status_prefix(status ? status : fit_value(job, &feed, out), "%s: '%s'", captured->feeds.path, feed.key);
    }
    return status_new(GDBG_NOT_FOUND, "run %" PRIu64 " of the capture does not feed '%s'", run, feed.key);
}

static gdbg_status *feed_value(const struct job *job, const struct feed *feed, uint64_t run,
                               struct named_tensors *arrays, gdbg_tensor **out) {
    if (feed->capture) return captured_value(job, *feed, run, arrays, out);
    gdbg_tensor *all = feed->value;
    if (!feed->batched) {
        *out = tensor_retain(all);
        return NULL;
    }
    struct row_range rows = job_rows(job, run);
    struct shape shape = all->shape;
    size_t row_size = tensor_size(all) / (size_t)shape.dims[0];
    shape.dims[0] = (int64_t)rows.count;
    return tensor_view(all, all->dtype, &shape, rows.first * row_size, out);
}

gdbg_status *job_feed_value(const struct job *job, const struct feed *feed, uint64_t run, gdbg_tensor **out) {
    SCOPED(named_tensors) arrays = {0};
    return feed_value(job, feed, run, &arrays, out);
}

gdbg_status *job_feed_values(const struct job *job, uint64_t run, gdbg_tensor **out) {
    SCOPED(named_tensors) arrays = {0};
    for (size_t i = 0; i < job->feeds.count; i++) TRY(feed_value(job, &job->feeds.items[i], run, &arrays, &out[i]));
    return NULL;
}

// Fetches and targets

gdbg_status *job_fetch(struct job *job, struct edge tensor) {
    return edge_list_has(&job->fetches, tensor) ? NULL : VEC_PUSH(&job->fetches, tensor);
}

static gdbg_status *name_outputs(struct job *job, const struct model *model, const struct debugger_options *options) {
    for (size_t i = 0; i < options->targets.count; i++) {
        const struct node *node = NULL;
        TRY(status_prefix(model_find_node(model, options->targets.items[i], &node), "--target"));
        TRY(VEC_PUSH(&job->targets, node));
    }
    for (size_t i = 0; i < options->fetches.count; i++) {
        struct edge tensor = {0};
        TRY(status_prefix(job_find_tensor(job, model, options->fetches.items[i], &tensor), "--fetch"));
        TRY(job_fetch(job, tensor));
    }
    return NULL;
}

// On a capture, the options' fetches and targets come on top of its own, and their feeds in place of its own.
static gdbg_status *fill_job(struct job *job, size_t kind, struct session *session,
                             const struct debugger_options *options, const struct notifier *notifier) {
    const struct model *model = session_model(session);
    job->minibatch = options->minibatch;
    job->seed = (uint64_t)options->seed;
    job->shares_feeds = options->skips_unknown_feeds;
    size_t given = options->fetches.count + options->targets.count + options->feeds.count + options->feed_files.count;
    job->automatic = !options->makes_nothing_up && (options->makes_up || (!given && !model->capture));
    if (job->minibatch && !options->feed_files.count)
        return INVALID("--minibatch needs arrays to deal out: give --feeds F.npz");
    TRY(name_outputs(job, model, options));
    if (model->capture) TRY(job_follow_capture(job, model, kind));
    for (size_t i = 0; i < options->feed_files.count; i++)
        TRY(feed_file(job, model, options->feed_files.items[i], options->skips_unknown_feeds));
    for (size_t i = 0; i < options->feeds.count; i++)
        TRY(feed_assignment(job, model, options->feeds.items[i], options->skips_unknown_feeds));
    TRY(job_reach_fetches(job, model));
    if (!job->fetches.count && !job->targets.count) TRY(job_choose_outputs(job, session));
    if (job->automatic)
        TRY(job_make_up_feeds(job, model));
    else
        job_announce_choices(job, NULL, model, notifier);
    announce_dropped_rows(job, notifier);
    return NULL;
}

gdbg_status *job_new(struct session *session, const struct debugger_options *options, const struct notifier *notifier,
                     struct job **out) {
    const struct capture *capture = session_model(session)->capture;
    AUTO(job) job = NULL;
    struct job **next = &job;
    for (size_t kind = 0; kind == 0 || (capture && kind < capture->kind_count); kind++, next = &(*next)->next_kind) {
        TRY(NEW(*next, 1));
        TRY(fill_job(*next, kind, session, options, notifier));
    }
    *out = STEAL(job);
    return NULL;
}

// Running

gdbg_status *job_plan(struct job *job, struct session *session, const struct notifier *notifier) {
    if (job->plan) return NULL;
    AUTO_FREE edge_list fed = {0};
    struct run_request request = {0};
    TRY(job_request(job, &fed, &request));
    TRY(session_plan(session, &request, &job->plan));
    if (notifier && plan_warning(job->plan)) notify(notifier, "Warning: %s", plan_warning(job->plan));
    return NULL;
}

gdbg_status *job_start_run(const struct job *job, uint64_t run, struct run **out) {
    if (job->start) return run_copy(job->start, out);
    AUTO_FREE gdbg_tensor **values = NULL;
    TRY(NEW(values, job->feeds.count));
    gdbg_status *status = job_feed_values(job, run, values);
    if (!status) status = run_new(job->plan, values, out);
    for (size_t i = 0; i < job->feeds.count; i++) tensor_release(values[i]);
    return status;
}

bool job_has_effects(const struct job *job) {
    return plan_effects(job->plan) & (EFFECT_WRITES_VARIABLE | EFFECT_CHANGES_STATE);
}

bool job_varies(const struct job *job) {
    if (job->capture) return true;
    for (size_t i = 0; i < job->feeds.count; i++) {
        if (job->feeds.items[i].batched) return true;
    }
    return job_has_effects(job);
}
