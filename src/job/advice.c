#include "src/job/advice.h"

#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/kernels/queues/usage.h"
#include "runtime/state/variable.h"
#include "src/job/choices.h"
#include "src/job/find.h"
#include "src/job/graph_hints.h"
#include "src/job/startup.h"

enum { MOST_NAMED = 8 };

// The group that runs `initialiser` with all the others, else that node itself.
static const struct node *group_of(const struct model *model, const struct node *initialiser) {
    for (size_t i = 0; i < model->main.nodes.count; i++) {
        const struct node *node = model->main.nodes.items[i];
        for (int c = 0; node_flow(node) == FLOW_NO_OP && c < node->control_count; c++) {
            if (node->controls[c] == initialiser) return node;
        }
    }
    return initialiser;
}

static gdbg_status *name_other_unset(struct session *session, const struct job *job, const struct node *variable,
                                     struct text *out) {
    AUTO_FREE node_list used = {0};
    TRY(find_used_nodes(session_model(session), job, &used));
    size_t count = 0;
    for (size_t i = 0; i < used.count; i++) {
        gdbg_tensor *value = NULL;
        if (used.items[i] == variable || !node_is_variable(used.items[i])) continue;
        TRY(variable_value(session, used.items[i], &value));
        if (!value && count++ < MOST_NAMED)
            text_printf(out, "%s'%s'", count == 1 ? "\nAlso needed, and not initialised: " : ", ", used.items[i]->name);
    }
    if (count > MOST_NAMED) text_printf(out, " and %zu more", count - MOST_NAMED);
    return NULL;
}

static gdbg_status *advise_on_variable(struct session *session, const struct job *job, const struct node *variable,
                                       struct text *out) {
    const struct model *model = session_model(session);
    AUTO_FREE const struct node **initialisers = NULL;
    TRY(NEW(initialisers, model->nodes.count));
    find_initialisers(model, initialisers);
    const struct node *initialiser = initialisers[variable->id];
    if (initialiser) {
        text_printf(
            out, "\nIts initialiser is %s. Run that first with `--init %s`, or restore it with `--checkpoint PREFIX`",
            initialiser->name, group_of(model, initialiser)->name);
    } else {
        text_add(out, "\nThe graph has no initialiser for it: restore it with `--checkpoint PREFIX`");
    }
    return name_other_unset(session, job, variable, out);
}

static bool fills_table(const struct node *node, const struct node *table) {
    return node->input_count && node->inputs[0].node == table &&
           (node_purpose(node) == PURPOSE_INITIALISE_TABLE || node_purpose(node) == PURPOSE_IMPORT_TABLE);
}

static void advise_on_table(const struct model *model, const struct node *table, struct text *out) {
    for (size_t i = 0; i < model->main.nodes.count && !out->size; i++) {
        const struct node *node = model->main.nodes.items[i];
        if (fills_table(node, table))
            text_printf(out, "\nIts initialiser is %s. Run that first with `--init %s`", node->name,
                        group_of(model, node)->name);
    }
}

static void add_feed_flag(struct text *out, const char *lead, const struct node *input) {
    text_printf(out, "%s--feed ", lead);
    text_add_shell_word(out, input->name);
    text_add(out, "=VALUE");
}

static void advise_on_iterator(const struct model *model, const struct node *iterator, struct text *out) {
    size_t count = 0;
    for (size_t i = 0; i < model->main.nodes.count && count < MOST_NAMED; i++) {
        const struct node *node = model->main.nodes.items[i];
        if (node_purpose(node) == PURPOSE_START_ITERATOR && !node->defect && node->inputs[1].node == iterator)
            text_printf(out, "%s`--init %s`", count++ ? " or " : "\nRun its initialiser first, with ", node->name);
    }
}

static void add_feeds_of_outputs(const struct job *job, const struct node *node, struct text *out) {
    for (int slot = 0; slot < node->output_count; slot++)
        text_printf(out, "%s--feed %s%s=VALUE", slot ? " " : "`", EDGE_ARGS(((struct edge){node, slot})));
    text_printf(out, "%s`", job_flag_to_keep_choices(job));
}

static gdbg_status *advise_on_feeds(const struct model *model, const struct job *job, const struct node *first,
                                    struct text *out) {
    AUTO_FREE edge_list fed = {0};
    AUTO_FREE node_list needed = {0};
    struct run_request request = {0};
    TRY(job_request(job, &fed, &request));
    TRY(find_needed_nodes(model, &request, &needed));
    SCOPED(text) others = {0};
    for (size_t i = 0; i < needed.count; i++) {
        const struct node *node = needed.items[i];
        if (node != first && node_is_placeholder(node) && !edge_list_has(&fed, (struct edge){node, 0}))
            add_feed_flag(&others, " ", node);
    }
    text_printf(out, "\nGive %s with ", others.size ? "them" : "one");
    add_feed_flag(out, "`", first);
    text_printf(out, "%s` (a literal, a file, or random), or at the prompt with `feed`", text_string(&others));
    if (model->dialect == DIALECT_ONNX) text_add(out, ". Or add `--make-up`, and gdbg chooses");
    return text_status(&others);
}

static void advise_on_hang(struct session *session, const struct job *job, const struct node *waiting,
                           struct text *out) {
    if (session_thread_count(session) && !session_has_runners(session)) {
        text_add(out, "\nIn TensorFlow, call tf.train.start_queue_runners. gdbg starts them unless it is given "
                      "`--no-queue-runners`");
    } else if (!session_thread_count(session) && queue_role_of(waiting) == QUEUE_DRAINS) {
        text_add(out,
                 "\nThe model lists no queue runners, as only a MetaGraph can. Give gdbg the .meta file, or feed what "
                 "the queue would have given: ");
        add_feeds_of_outputs(job, waiting, out);
    }
}

static gdbg_status *write_advice(struct session *session, const struct job *job, const gdbg_status *error,
                                 struct text *out) {
    const struct model *model = session_model(session);
    const char *place = error->details[STATUS_FUNCTION] ? NULL : error->details[STATUS_NODE];
    const char *source = error->details[STATUS_ORIGIN];
    const struct node *node = place ? graph_node(&model->main, bytes_of(place)) : NULL;
    const struct node *origin = source ? graph_node(&model->main, bytes_of(source)) : NULL;
    if (origin && (error->code == GDBG_FAILED_PRECONDITION || error->code == GDBG_NOT_FOUND)) {
        if (find_variable(model, source)) return advise_on_variable(session, job, origin, out);
        advise_on_table(model, origin, out);
        advise_on_iterator(model, origin, out);
    }
    if (node && !origin && error->code == GDBG_NOT_FOUND && node_is_iterator_read(node)) {
        text_add(out, "\nA relative path is taken from the folder that gdbg runs in. To do without the files: ");
        add_feeds_of_outputs(job, node, out);
    }
    if (node && error->code == GDBG_DEADLOCK) advise_on_hang(session, job, node, out);
    return node && node_is_placeholder(node) && !node->defect ? advise_on_feeds(model, job, node, out) : NULL;
}

gdbg_status *advise(struct session *session, const struct job *job, gdbg_status *error) {
    SCOPED(text) advice = {0};
    if (!error || !status_ok(write_advice(session, job, error, &advice)) || advice.failed || !advice.size) return error;
    return status_append(error, "%s", advice.data);
}
