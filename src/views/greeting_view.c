#include "src/views/greeting_view.h"

#include "base/number.h"
#include "runtime/graph/capture.h"
#include "runtime/graph/gradients.h"
#include "runtime/graph/titles.h"
#include "runtime/state/variable.h"
#include "src/job/job.h"
#include "src/views/op_census.h"
#include "src/views/summary.h"

#include <inttypes.h>

enum { MOST_LISTED = 4, LABEL_WIDTH = 13 };

// Only the first row of a kind has the label.
static struct row *add_fact(struct page *page, const char *label, size_t index) {
    struct row *row = page_row(page);
    row_add(row, STYLE_QUIET, "  %-*s", LABEL_WIDTH - 2, index ? "" : label);
    return row;
}

static void add_name(struct row *row, struct edge tensor) {
    SCOPED(text) name = {0};
    text_add_edge_title(&name, tensor);
    const char *key = tensor.slot >= 0 && !tensor.node->output_names ? edge_key(tensor) : NULL;
    row_add(row, STYLE_NAME, "%s", key ? key : text_string(&name));
}

static void add_inputs(const struct model *model, const struct job *job, struct page *page) {
    size_t count = 0;
    for (size_t i = 0; i < job->feeds.count; i++) {
        const struct feed *feed = &job->feeds.items[i];
        if (capture_parameter_of(model, feed->tensor) || count++ >= MOST_LISTED) continue;
        struct row *row = add_fact(page, "inputs", count - 1);
        add_name(row, feed->tensor);
        if (feed->value)
            row_add(row, STYLE_QUIET, "  %s %s", dtype_name(feed->value->dtype), SHAPE_TEXT(&feed->value->shape));
        if (feed->made_up) row_add(row, STYLE_WARNING, ", made up");
        if (feed->batched) row_add(row, STYLE_QUIET, ", %" PRId64 " rows a run", job->minibatch);
    }
    if (count > MOST_LISTED) row_add(add_fact(page, "", 1), STYLE_QUIET, "and %zu more", count - MOST_LISTED);
}

static void add_outputs(const struct job *job, struct page *page) {
    size_t count = job->fetches.count + job->targets.count, listed = 0, gradients = 0;
    if (!count) return;
    struct row *row = add_fact(page, "computes", 0);
    for (size_t i = 0; i < count; i++) {
        struct edge output = i < job->fetches.count ? job->fetches.items[i]
                                                    : (struct edge){job->targets.items[i - job->fetches.count], -1};
        bool is_gradient = count > MOST_LISTED && node_is_gradient(output.node);
        gradients += is_gradient;
        if (is_gradient || listed == MOST_LISTED) continue;
        if (listed++) row_add(row, STYLE_PLAIN, ", ");
        add_name(row, output);
    }
    if (count > listed + gradients) row_add(row, STYLE_QUIET, " and %zu more", count - listed - gradients);
    if (gradients) row_add(row, STYLE_PLAIN, "%s%zu gradient%s", listed ? ", and " : "", gradients, PLURAL(gradients));
}

static void add_variables(const struct model *model, struct page *page) {
    size_t count = model->capture ? model->capture->parameter_count : 0;
    for (size_t i = 0; i < model->main.nodes.count; i++) count += node_is_variable(model->main.nodes.items[i]);
    if (count)
        row_add(add_fact(page, "variables", 0), STYLE_PLAIN, "%zu%s", count,
                model->checkpoint ? ", from its checkpoint" : "");
}

static void add_ways(struct page *page) {
    static const char *const ways[][2] = {{"run", "run once, and look at the layers"},
                                          {"hunt", "run until a NaN, an Inf or an error does harm, and say why"},
                                          {"check", "no NaN, but it will not learn or is wrong? Look for the fault"},
                                          {"step", "go one node at a time"},
                                          {"help", "list all commands"}};
    for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
        struct row *row = page_row(page);
        row_pad(row, 2);
        row_add(row, STYLE_COMMAND, "%s", ways[i][0]);
        row_link(row, "%s", ways[i][0]);
        row_pad(row, LABEL_WIDTH);
        row_add(row, STYLE_PLAIN, "%s", ways[i][1]);
    }
}

void model_greeting_view(const struct debugger *debugger, struct page *page) {
    const struct model *model = debugger_model(debugger);
    size_t nodes = census_node_count(model);
    page_say(page, STYLE_HEADING, "%s: %s, %zu node%s", model->path, model->format, nodes, PLURAL(nodes));
    add_inputs(model, debugger_job_in_view(debugger), page);
    add_outputs(debugger_job_in_view(debugger), page);
    add_variables(model, page);
    page_row(page);
    add_ways(page);
}
