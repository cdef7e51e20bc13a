#include "src/reduce/reduce_view.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/graph/source.h"
#include "runtime/rewrite/excerpt_capture.h"

#include <inttypes.h>

enum { MOST_LISTED = 12, WIDEST_NAME = 48 };

static void write_json(const struct model_reducer *reducer, struct program_size whole, const char *folder,
                       struct json *json) {
    const struct candidate *best = reducer->best;
    json_uint(json, "nodes", best->size.nodes);
    json_uint(json, "runs", best->size.runs);
    json_uint(json, "bytes", best->size.bytes);
    json_text(json, "folder", folder);
    json_text(json, "model", capture_model_name(best->debugger->model));
    json_uint(json, "trials", reducer->trial_count);
    json_open(json, "original", '{');
    json_uint(json, "nodes", whole.nodes);
    json_uint(json, "runs", whole.runs);
    json_close(json, '}');
    if (!best->fault.node) return;
    json_text(json, "node", best->fault.node->name);
    json_text(json, "op", best->fault.node->op->name);
}

static void add_node(const struct node *node, const struct job *job, size_t column, struct page *page) {
    struct row *row = page_row(page);
    row_add(row, STYLE_NAME, "  %s", node->name);
    row_pad(row, column);
    const struct feed *feed = job_find_feed(job, (struct edge){node, 0});
    const struct attr *constant = node_flow(node) == FLOW_CONSTANT ? node_attr(node, "value") : NULL;
    row_add(row, STYLE_OP, "%s", feed ? "fed" : node->op->name);
    if (feed) row_add(row, STYLE_PLAIN, " %s %s", dtype_name(feed->value->dtype), SHAPE_TEXT(&feed->value->shape));
    if (constant && constant->kind == ATTR_TENSOR)
        row_add(row, STYLE_PLAIN, " %s %s", dtype_name(constant->tensors->stored->dtype),
                SHAPE_TEXT(&constant->tensors->shape));
    const struct source_frame *frame = node_user_frame(node);
    if (frame && node->input_count) row_add(row, STYLE_QUIET, "  %s:%d", path_name(frame->file->path), frame->line);
}

// What is given comes before what is computed.
static void add_nodes(const struct debugger *debugger, struct page *page) {
    const node_list *nodes = &debugger->model->main.nodes;
    if (nodes->count > MOST_LISTED) return;
    size_t widest = 0;
    for (size_t i = 0; i < nodes->count; i++) widest = MAX(widest, strlen(nodes->items[i]->name));
    page_row(page);
    for (int computes = false; computes <= 1; computes++) {
        for (size_t i = 0; i < nodes->count; i++) {
            if ((nodes->items[i]->input_count != 0) == computes)
                add_node(nodes->items[i], driver_job(&debugger->driver), MIN(widest, WIDEST_NAME) + 4, page);
        }
    }
}

static void add_fault(const struct model_reducer *reducer, struct page *page) {
    const struct program_fault *fault = &reducer->best->fault;
    struct row *row = page_row(page);
    if (reducer->check) {
        row_add(row, STYLE_PLAIN, "The command still fails, with the exit status %d.", reducer->check_status);
        return;
    }
    const char *words = text_string(&fault->words);
    row_add(row, STYLE_PLAIN, "It still %s at ", fault->kind == FAULT_FAILURE ? "fails" : "goes wrong");
    row_add(row, STYLE_NAME, "%s", fault->node->name);
    row_add(row, STYLE_PLAIN, ": ");
    row_add(row, STYLE_BAD, "%.*s", (int)strcspn(words, "\n"), words);
    row_add(row, STYLE_PLAIN, ".");
    if (fault->hider)
        row_add(page_row(page), STYLE_PLAIN, "That is hidden by %s (%s).", fault->hider->name, fault->hider->op->name);
    if (reducer->fault->kind == FAULT_HIDDEN && !fault->hider)
        page_say(page, STYLE_WARNING,
                 "The NaN or Inf is fetched here. The harm that it does takes the whole program to show.");
}

gdbg_status *reduce_view(const struct model_reducer *reducer, struct program_size whole, const gdbg_status *ending,
                         const char *folder, struct page *page) {
    const struct candidate *best = reducer->best;
    write_json(reducer, whole, folder, page_json(page));
    json_text(page_json(page), "ended_by", ending ? ending->message : NULL);
    if (ending && ending->code == GDBG_CANCELLED)
        page_say(page, STYLE_WARNING, "Interrupted. This is the smallest so far.");
    else if (ending)
        row_add(page_row(page), STYLE_WARNING, "This is the smallest so far. The search could not go on: %s",
                ending->message);
    page_say(page, STYLE_HEADING,
             "From %zu node%s and %" PRIu64 " run%s to %zu node%s and %" PRIu64 " run%s, in %" PRIu64 " trial%s.",
             whole.nodes, PLURAL(whole.nodes), whole.runs, PLURAL(whole.runs), best->size.nodes,
             PLURAL(best->size.nodes), best->size.runs, PLURAL(best->size.runs), reducer->trial_count,
             PLURAL(reducer->trial_count));
    add_fault(reducer, page);
    add_nodes(best->debugger, page);
    SCOPED(text) word = {0};
    text_add_shell_word(&word, folder);
    const struct model *model = best->debugger->model;
    page_row(page);
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "Wrote %s, %sB in all. %s loads its %s. To look into it: ", folder,
            NUMBER_BYTES(best->size.bytes), model_names_values(model) ? "ONNX Runtime" : "TensorFlow",
            capture_model_name(model));
    row_add(row, STYLE_COMMAND, "gdbg %s %s", reducer->check ? "run" : "why", text_string(&word));
    return text_status(&word);
}
