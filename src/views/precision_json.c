#include "src/views/precision_view.h"

#include "src/views/source_view.h"

// That of the worst fetch, where there is one.
static void write_errors(const struct judgement *judgement, struct json *json) {
    const struct result_error *worst = judgement->output.result ? &judgement->output : &judgement->learning;
    json_double(json, "error", judgement->failure ? __builtin_inf() : worst->error);
    json_text(json, "failure", judgement->failure);
    if (judgement->output.result) json_text(json, "fetch", judgement->output.result->name);
    if (!judgement->learning.result) return;
    json_open(json, "learning", '{');
    json_text(json, "name", judgement->learning.result->name);
    json_double(json, "error", judgement->learning.error);
    json_uint(json, "failures", judgement->learning.failures);
    json_close(json, '}');
}

static void write_names(const struct precision *precision, const char *key, bool of_kept, struct json *json) {
    json_open(json, key, '[');
    for (size_t i = 0; i < precision->nodes.count; i++) {
        const struct precision_node *node = &precision->nodes.items[i];
        if (of_kept ? node->is_kept : node->fails) json_text(json, NULL, node->node->name);
    }
    json_close(json, ']');
}

static void write_details(const struct precision_node *node, struct json *json) {
    json_open(json, NULL, '{');
    json_text(json, "node", node->node->name);
    json_text(json, "op", node->node->op->name);
    json_text(json, "function", node->node->graph->name);
    json_bool(json, "kept", node->is_kept);
    json_double(json, "error", node->alone.deviation.error);
    if (node->fails) {
        SCOPED(text) evidence = {0};
        precision_write_evidence(node, &evidence);
        json_text(json, "cause", precision_cause_name(node));
        json_text(json, "evidence", text_string(&evidence));
        json_uint(json, "run", node->run);
        if (node->iteration >= 0) json_int(json, "iteration", node->iteration);
    }
    const struct source_frame *frame = node_user_frame(node->node);
    if (frame) {
        json_open(json, "source", '{');
        source_frame_json(json, frame);
        json_close(json, '}');
    }
    json_close(json, '}');
}

void precision_json(const struct precision *precision, const char *written, struct json *json) {
    if (!json) return;
    json_text(json, "dtype", dtype_name(precision->dtype));
    write_errors(&precision->plain, json);
    json_double(json, "tolerance", precision->tolerance);
    write_names(precision, "nodes", false, json);
    write_names(precision, "keep", true, json);
    json_open(json, "details", '[');
    for (size_t i = 0; i < precision->nodes.count; i++) {
        const struct precision_node *node = &precision->nodes.items[i];
        if (node->fails || node->is_kept) write_details(node, json);
    }
    json_close(json, ']');
    json_open(json, "mixed", '{');
    write_errors(&precision->mixed, json);
    json_bool(json, "passes", judgement_passes(&precision->mixed));
    json_bool(json, "minimal", precision->is_minimal);
    if (precision->is_shadow) json_bool(json, "variables", precision->widens_variables);
    json_text(json, "file", written);
    json_close(json, '}');
    json_uint(json, "runs", precision->runs);
    json_uint(json, "trials", precision->trial_count);
}
