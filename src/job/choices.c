#include "src/job/choices.h"

#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/titles.h"
#include "src/job/container_feeds.h"
#include "src/job/graph_hints.h"
#include "src/job/made_up_inputs.h"

gdbg_status *job_choose_outputs(struct job *job, struct session *session) {
    SCOPED(natural_outputs) natural = {0};
    TRY(find_natural_outputs(session, &natural));
    if (!natural.tensors.count && !natural.training) {
        SCOPED(text) path = {0};
        text_add_shell_word(&path, session_model(session)->path);
        return INVALID(
            "%s has no output that gdbg can pick; name one with --fetch (`gdbg show %s` lists what is there)",
            session_model(session)->path, text_string(&path));
    }
    job->outputs_chosen = true;
    job->training = natural.training;
    for (size_t i = 0; i < natural.tensors.count; i++) TRY(job_fetch(job, natural.tensors.items[i]));
    return natural.tensors.count ? NULL : VEC_PUSH(&job->targets, natural.training);
}

static const char *made_up_text(struct edge tensor) {
    if (node_purpose(tensor.node) == PURPOSE_DECODE_SOUND && tensor.slot == 1) return "16000"; // samples a second
    // An empty string is a valid Example, but as text it has no words, and what reads them fails.
    if (feed_dtype(tensor) == DT_STRING && !model_parses_examples(tensor.node->graph->model)) return "random";
    return dtype_is_numeric(feed_dtype(tensor)) && feed_dtype(tensor) != DT_BOOL ? "random" : "zeros";
}

gdbg_status *job_feed_filler(struct job *job, struct edge tensor, const struct shape *shape) {
    return job_feed_shaped(job, tensor, shape, made_up_text(tensor), true);
}

gdbg_status *job_make_up_feed(struct job *job, struct edge tensor, const struct shape *shape) {
    return (tensor.node->graph->model->dialect == DIALECT_ONNX ? inputs_reshape : job_feed_filler)(job, tensor, shape);
}

static gdbg_status *make_up_outputs(struct job *job, const struct node *node) {
    for (struct edge tensor = {node, 0}; tensor.slot < node->output_count; tensor.slot++) {
        struct shape shape = plausible_shape(tensor);
        if (!job_find_feed(job, tensor)) TRY(job_make_up_feed(job, tensor, &shape));
    }
    return NULL;
}

gdbg_status *job_find_needs(const struct job *job, const struct model *model, node_list *out) {
    AUTO_FREE edge_list fed = {0};
    struct run_request request = {0};
    TRY(job_request(job, &fed, &request));
    return find_needed_nodes(model, &request, out);
}

static bool lacks_data(const struct job *job, const struct node *node) {
    if (node->defect) return false;
    struct edge encoded = encoded_input(node);
    if (encoded.node) return !job_find_feed(job, encoded);
    bool is_done_without = false;
    for (size_t i = 0; node_is_iterator_read(node) && i < job->feeds.count; i++)
        is_done_without |= job->feeds.items[i].made_up && job->feeds.items[i].tensor.node == node;
    return is_done_without;
}

static void drop_feed(struct job *job, size_t index) {
    struct feed *feed = &job->feeds.items[index];
    tensor_release(feed->value);
    memmove(feed, feed + 1, (--job->feeds.count - index) * sizeof *feed);
}

// Once the user feeds the bytes, their decoder must run.
static void drop_stand_ins(struct job *job) {
    for (size_t i = job->feeds.count; i-- > 0;) {
        struct feed *feed = &job->feeds.items[i];
        if (!feed->made_up || node_is_placeholder(feed->tensor.node) || lacks_data(job, feed->tensor.node)) continue;
        drop_feed(job, i);
    }
}

gdbg_status *job_make_up_feeds(struct job *job, const struct model *model) {
    drop_stand_ins(job);
    AUTO_FREE node_list needed = {0};
    TRY(job_find_needs(job, model, &needed));
    if (model->dialect == DIALECT_ONNX) return inputs_make_up(job, model, &needed);
    for (size_t i = 0; i < needed.count; i++) {
        if (lacks_data(job, needed.items[i])) TRY(make_up_outputs(job, needed.items[i]));
    }
    needed.count = 0;
    TRY(job_find_needs(job, model, &needed));
    for (size_t i = 0; i < needed.count; i++) {
        const struct node *node = needed.items[i];
        if (node_is_placeholder(node) && !node->defect) TRY(make_up_outputs(job, node));
    }
    return NULL;
}

gdbg_status *job_do_without(struct job *job, const struct model *model, const struct node *reader) {
    for (size_t i = job->feeds.count; i-- > 0;) {
        if (job->feeds.items[i].made_up && node_is_placeholder(job->feeds.items[i].tensor.node)) drop_feed(job, i);
    }
    TRY(make_up_outputs(job, reader));
    return job_make_up_feeds(job, model);
}

static void write_for_shell(struct edge tensor, struct text *out) {
    struct edge_name name = edge_name(tensor);
    text_add_shell_word(out, name.stem);
    if (tensor.slot) text_add(out, name.suffix);
}

void write_training_flags(const edge_list *fetches, const struct node *training, struct text *out) {
    for (size_t i = 0; i < fetches->count; i++) {
        text_add(out, "--fetch ");
        write_for_shell(fetches->items[i], out);
        text_add(out, " ");
    }
    text_add(out, "--target ");
    text_add_shell_word(out, training->name);
    text_add(out, " --make-up");
}

static void announce_outputs(const struct job *job, const struct model *model, const struct notifier *notifier) {
    enum { MOST_NAMED = 6 };
    const char *keep = job_flag_to_keep_choices(job);
    if (!job->fetches.count) {
        notify(notifier, "Running %s. To change that: `--fetch TENSOR%s`, `--target NODE%s`", job->training->name, keep,
               keep);
        return;
    }
    SCOPED(text) names = {0};
    for (size_t i = 0; i < MIN(job->fetches.count, MOST_NAMED); i++) {
        text_add(&names, i ? ", " : "");
        text_add_edge_title(&names, job->fetches.items[i]);
    }
    if (job->fetches.count > MOST_NAMED) text_printf(&names, " and %zu more", job->fetches.count - MOST_NAMED);
    if (model->signature) text_printf(&names, " (signature %s)", model->signature->key);
    notify(notifier, "Fetching %s. To change that: `--fetch TENSOR%s`", text_string(&names), keep);
    if (!job->training) return;
    SCOPED(text) flags = {0};
    write_training_flags(&job->fetches, job->training, &flags);
    notify(notifier, "To train as well: `%s`", text_string(&flags));
}

// `alike` more are fed the same.
static void announce_feed(const struct job *job, const struct feed *feed, size_t alike,
                          const struct notifier *notifier) {
    struct edge tensor = feed->tensor, encoded = encoded_input(tensor.node);
    struct edge to_feed = encoded.node ? encoded : tensor;
    SCOPED(text) name = {0};
    write_for_shell(to_feed, &name);
    SCOPED(text) what = {0};
    if (alike) text_printf(&what, " and %zu more", alike);
    if (!feed->meaning) text_printf(&what, " %s", made_up_text(tensor));
    if (tensor.node->outputs[tensor.slot].containers)
        text_printf(&what, " values in %s", PORT_TEXT(tensor.node->outputs[tensor.slot]));
    else
        text_printf(&what, " %s %s", dtype_name(feed->value->dtype), SHAPE_TEXT(&feed->value->shape));
    if (feed->meaning) text_printf(&what, " with %s", feed->meaning);
    notify(notifier, "Feeding %s%s%s. To change that: `--feed %s=VALUE%s`", EDGE_ARGS(tensor), text_string(&what),
           text_string(&name), job_flag_to_keep_choices(job));
}

static bool is_news(const struct feed *feed, const struct job *earlier) {
    const struct feed *before = earlier ? job_find_feed(earlier, feed->tensor) : NULL;
    return feed->made_up && !(before && tensor_identical(before->value, feed->value));
}

// A model has two caches for each of its layers.
static bool are_empty_caches(const struct feed *a, const struct feed *b) {
    return a->meaning && a->meaning == b->meaning && !a->value->count && tensor_identical(a->value, b->value);
}

void job_announce_choices(const struct job *job, const struct job *earlier, const struct model *model,
                          const struct notifier *notifier) {
    if (job->outputs_chosen && !earlier) announce_outputs(job, model, notifier);
    for (size_t i = 0; i < job->feeds.count; i++) {
        const struct feed *feed = &job->feeds.items[i];
        if (!is_news(feed, earlier)) continue;
        size_t first = i;
        while (i + 1 < job->feeds.count && are_empty_caches(feed, &job->feeds.items[i + 1])) i++;
        announce_feed(job, feed, i - first, notifier);
    }
}
