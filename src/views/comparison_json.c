// A comparison as JSON.
#include "runtime/graph/names.h"
#include "src/views/comparison_parts.h"

const char *const role_names[] = {"agrees", "adds", "amplifies", "passes"};
const char *const evidence_names[] = {"name", "structure", "value", "trial", "position"};

static void write_value(struct json *json, const char *key, const struct difference *difference, int side) {
    long double value = difference->values[side];
    if (!is_whole_number(difference, side))
        json_double(json, key, (double)value);
    else if (value < 0)
        json_int(json, key, (int64_t)value);
    else
        json_uint(json, key, (uint64_t)value);
}

static void write_tensor(struct json *json, struct edge tensor) {
    SCOPED(text) name = {0};
    text_add_edge_name(&name, tensor);
    json->text.failed |= name.failed;
    json_text(json, "name", text_string(&name));
    json_text(json, "node", tensor.node->name);
    json_text(json, "op", tensor.node->op->name);
    json_text(json, "function", tensor.node->graph->name);
}

static void write_tensor_object(struct json *json, const char *key, struct edge tensor) {
    json_open(json, key, '{');
    write_tensor(json, tensor);
    json_close(json, '}');
}

static void write_samples(struct json *json, const char *key, const sample_list *samples) {
    json_open(json, key, '[');
    for (size_t i = 0; i < samples->count; i++) write_tensor_object(json, NULL, samples->items[i]->tensor);
    json_close(json, ']');
}

static void write_difference(struct json *json, const struct pair *pair) {
    const struct difference *difference = &pair->difference;
    if (difference->by == LIKENESS_ELEMENTS || difference->by == LIKENESS_SUMMARIES) {
        json_double(json, "max_abs_diff", difference->max_abs);
        json_double(json, "relative_diff", difference->relative);
    }
    if (difference->by == LIKENESS_SUMMARIES) json_bool(json, "by_summary", true);
    if (difference->unequal) {
        struct shape index = worst_index(pair);
        json_ints(json, "index", index.dims, (size_t)index.rank);
        json_uint(json, "unequal", difference->unequal);
    }
    if (difference->unequal && difference->by == LIKENESS_ELEMENTS) {
        write_value(json, "a", difference, SIDE_A);
        write_value(json, "b", difference, SIDE_B);
    }
    if (difference->by != LIKENESS_SHAPES && pair->layout.kind == LAYOUT_SAME) return;
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        const struct dump_entry *summary = pair->samples[side]->summary;
        json_ints(json, side == SIDE_A ? "shape_a" : "shape_b", summary->dims, (size_t)MAX(summary->rank, 0));
    }
}

// Leaves the object open.
static void open_pair(struct json *json, const char *key, const struct pair *pair) {
    const struct sample *a = pair->samples[SIDE_A], *b = pair->samples[SIDE_B];
    json_open(json, key, '{');
    write_tensor(json, a->tensor);
    if (a->iteration >= 0) json_int(json, "iteration", a->iteration);
    if (pair->drifts) json_bool(json, "rounding", true);
    if (pair->after_run) json_bool(json, "after_run", true);
    write_difference(json, pair);
    json_text(json, "role", role_names[pair->role]);
    if (pair->role == ROLE_ADDS && pair->isolated) json_double(json, "own_diff", pair->own);
    if (pair->origin) json_text(json, "origin", pair->origin->tensor.node->name);
    json_text(json, "paired_by", evidence_names[pair->evidence]);
    write_tensor_object(json, "partner", b->tensor);
    if (pair->layout.kind == LAYOUT_TRANSPOSED) json_bool(json, "transposed", true);
}

static void write_first(struct json *json, const struct comparison *comparison) {
    const struct pair *first = comparison_first(comparison);
    if (!first) {
        json_nothing(json, "first");
        return;
    }
    open_pair(json, "first", first);
    write_samples(json, "unpaired_in_a", &comparison->apart[SIDE_A]);
    write_samples(json, "unpaired_in_b", &comparison->apart[SIDE_B]);
    json_close(json, '}');
}

static void write_pairs(struct json *json, const pair_list *pairs) {
    json_open(json, "tensors", '[');
    for (size_t i = 0; i < pairs->count; i++) {
        if (!pair_is_compared(pairs->items[i])) continue;
        open_pair(json, NULL, pairs->items[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "without_values", '[');
    for (size_t i = 0; i < pairs->count; i++) {
        if (!pair_is_compared(pairs->items[i]))
            write_tensor_object(json, NULL, pairs->items[i]->samples[SIDE_A]->tensor);
    }
    json_close(json, ']');
}

static void write_quantisation(struct json *json, const struct quantisation_ranking *ranking) {
    if (!ranking->places.count) return;
    json_open(json, "quantisation", '[');
    for (size_t i = 0; i < ranking->places.count; i++) {
        const struct quantised_place *place = &ranking->places.items[i];
        json_open(json, NULL, '{');
        json_text(json, "node", node_of_place(place)->tensor.node->name);
        json_text(json, "op", node_of_place(place)->tensor.node->op->name);
        write_tensor_object(json, "tensor", place->plain->tensor);
        write_tensor_object(json, "quantised", place->quantised->tensor);
        json_double(json, "own_diff", place->own_error);
        json_double(json, "output_diff", place->output_error);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_shortfall(struct json *json, const struct shortfall *shortfall) {
    json_open(json, "not_compared", '[');
    for (const char *line = text_string(&shortfall->reasons); *line; line += *line == '\n') {
        struct bytes reason = {line, strcspn(line, "\n")};
        json_bytes(json, NULL, reason);
        line += reason.size;
    }
    json_close(json, ']');
}

void write_comparison(struct json *json, const struct comparison *comparison) {
    static const char *const verdicts[] = {"agree", "differ", "incomplete", "failed"};
    json_text(json, "verdict", verdicts[comparison_verdict(comparison)]);
    json_text(json, "a", comparison->labels[SIDE_A]);
    json_text(json, "b", comparison->labels[SIDE_B]);
    if (comparison->run) json_uint(json, "run", comparison->run);
    double rtol = comparison->pairing.rtol;
    json_double(json, "rtol", rtol == RTOL_BY_DTYPE ? default_tolerance(comparison_narrowest(comparison)) : rtol);
    write_first(json, comparison);
    write_pairs(json, &comparison->pairs);
    json_open(json, "fetches", '[');
    for (size_t i = 0; i < comparison->fetches.count; i++)
        write_tensor_object(json, NULL, comparison->fetches.items[i].tensor);
    json_close(json, ']');
    write_shortfall(json, &comparison->shortfall);
    write_samples(json, "only_in_a", &comparison->lone[SIDE_A]);
    write_samples(json, "only_in_b", &comparison->lone[SIDE_B]);
    write_quantisation(json, &comparison->quantisation);
}
