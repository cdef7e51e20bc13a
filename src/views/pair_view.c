#include "src/views/pair_view.h"

#include "src/job/find.h"
#include "src/views/comparison_parts.h"

#include <inttypes.h>

enum { MOST_SHOWN = 200 }; // elements, on a page

gdbg_status *pair_find(const struct comparison *comparison, const char *name, int64_t iteration,
                       const struct pair **out) {
    const struct pair *found = NULL;
    for (size_t i = 0; i < comparison->pairs.count && !(found && pair_differs(found)); i++) {
        const struct pair *pair = comparison->pairs.items[i];
        const struct sample *a = pair->samples[SIDE_A];
        if (!pair_has_data(pair) || (iteration >= 0 && a->iteration != iteration) ||
            !tensor_answers_to(a->tensor, name))
            continue;
        if (!found || pair_differs(pair)) found = pair;
    }
    if (!found)
        return status_new(GDBG_NOT_FOUND, "no tensor '%s' of %s was compared%s", name, comparison->labels[SIDE_A],
                          iteration >= 0 ? " in that iteration" : "");
    *out = found;
    return NULL;
}

void pair_write_command(const struct sample *sample, struct text *out) {
    SCOPED(text) name = {0};
    tensor_write_name(sample->tensor, &name);
    out->failed |= name.failed;
    text_add(out, "diff ");
    if (sample->iteration >= 0) text_printf(out, "-i %" PRId64 " ", sample->iteration);
    text_add(out, "-t ");
    text_add_word(out, text_string(&name));
}

static struct shown_tensor shown_sample(const struct sample *sample) {
    struct shown_tensor shown = {*sample->summary, sample->iteration};
    shown.entry.tensor = sample->tensor;
    shown.entry.frame = NULL;
    return shown;
}

gdbg_status *pair_values_read(const struct comparison *comparison, const struct pair *pair, struct pair_values *out) {
    const struct difference *difference = &pair->difference;
    out->topic.tensor = shown_sample(pair->samples[SIDE_A]);
    out->twin = (struct value_twin){shown_sample(pair->samples[SIDE_B]), .worst = difference->index};
    TRY(sample_value(&comparison->pairing.sides[SIDE_A], pair->samples[SIDE_A], &out->topic.tensor.value));
    if (difference->by != LIKENESS_ELEMENTS)
        return sample_value(&comparison->pairing.sides[SIDE_B], pair->samples[SIDE_B], &out->twin.tensor.value);
    TRY(pair_value_for(&comparison->pairing, pair, SIDE_A, &out->twin.tensor.value));
    const struct tensor_stats *a = &out->topic.tensor.entry.stats, *b = &out->twin.tensor.entry.stats;
    double magnitude = difference->relative > 0 && isfinite(difference->relative)
                           ? difference->max_abs / difference->relative
                           : fmax(fmax(fabs(a->min), fabs(a->max)), fmax(fabs(b->min), fabs(b->max)));
    out->twin.slack = difference->exact || isnan(magnitude) ? 0 : pair->tolerance * magnitude;
    if (out->topic.tensor.value && out->twin.tensor.value) out->topic.twin = &out->twin;
    return NULL;
}

void pair_values_free(struct pair_values *values) {
    tensor_release(values->topic.tensor.value);
    tensor_release(values->twin.tensor.value);
}

void row_add_pair_difference(struct row *row, const struct pair *pair) {
    const struct difference *difference = &pair->difference;
    enum style style = pair_differs(pair) ? STYLE_WARNING : STYLE_PLAIN;
    if (difference->by == LIKENESS_ELEMENTS && difference->unequal) {
        struct shape index = worst_index(pair);
        row_add(row, style, "They are up to %.3g apart, at %s", difference->max_abs, SHAPE_TEXT(&index));
        row_add(row, STYLE_PLAIN, "%s.", pair_differs(pair) ? "" : ", which is no more than rounding");
    } else if (difference->by == LIKENESS_SUMMARIES) {
        row_add(row, style, "Their summaries, which are all that there is, are %.3g apart.", difference->max_abs);
    } else if (difference->by == LIKENESS_SHAPES || difference->by == LIKENESS_KINDS) {
        row_add(row, style, "Their %s disagree.", difference->by == LIKENESS_SHAPES ? "shapes" : "dtypes");
    } else {
        row_add(row, style, "%s",
                !pair_is_compared(pair) ? "They were not compared."
                : pair_differs(pair)    ? "They differ."
                                        : "They are equal.");
    }
    if (pair->layout.kind == LAYOUT_TRANSPOSED) row_add(row, STYLE_QUIET, " B's axes are put in A's order.");
}

static void release_values(void *values) { pair_values_free(values); }

gdbg_status *pair_view(const struct comparison *comparison, const struct pair *pair, size_t width, struct page *page) {
    struct pair_values *values = NULL;
    TRY(ARENA_NEW(page_arena(page), values, 1));
    TRY(page_hold(page, values, release_values));
    TRY(pair_values_read(comparison, pair, values));
    const struct shown_tensor *sides[] = {&values->topic.tensor, &values->twin.tensor};
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        struct shown_tensor shown = *sides[side];
        if (shown.value) shown.entry.rank = shown.value->shape.rank;
        if (shown.value) shown.entry.dims = shown.value->shape.dims;
        row_add(page_row(page), STYLE_HEADING, "%c: %s", 'A' + side, comparison->labels[side]);
        TRY(value_view(&shown, &(struct value_style){width, MOST_SHOWN}, page));
        json_open(page_json(page), side == SIDE_A ? "a" : "b", '{');
        summary_json(page_json(page), &shown, MOST_SHOWN);
        json_close(page_json(page), '}');
        page_row(page);
    }
    size_t news = page_row_count(page);
    struct row *row = page_row(page);
    if (comparison->pairing.same_model)
        row_add(row, STYLE_QUIET, "A is %s, B %s. ", comparison->labels[SIDE_A], comparison->labels[SIDE_B]);
    row_add_pair_difference(row, pair);
    if (values->topic.twin && dump_entry_count(&values->topic.tensor.entry) > 1)
        page_set_topic(page, (struct topic){TOPIC_VALUE, &values->topic, news, news + 1});
    return NULL;
}
