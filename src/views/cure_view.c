// The rows of `why`'s page that say how its advice fared.
#include "src/views/why_parts.h"

#include "base/number.h"
#include "runtime/graph/names.h"

#include <inttypes.h>

void write_cure_change(const struct cure *cure, struct text *out) {
    if (cure->kind == CURE_ROW) {
        text_printf(out, "With row %" PRId64 " left out, and its neighbour fed in its place", cure->row);
        return;
    }
    text_add(out, "With ");
    text_add_edge_name(out, (struct edge){cure->tensor.node, cure->is_variable ? -1 : cure->tensor.slot});
    if (cure->kind == CURE_RATE)
        text_printf(out, ", which scales the updates, at %s and not %s", NUMBER_BRIEF(cure->number / 10),
                    NUMBER_BRIEF(cure->number));
    else
        text_printf(out, cure->keeps_sign ? " kept %s or more away from 0" : " kept at %s or above",
                    NUMBER_BRIEF(cure->number));
}

static void add_outcome(const struct verdict *verdict, const struct cure *cure, struct row *row) {
    const struct model *model = verdict->traces.items[0]->model;
    if (cure->outcome == CURE_OUT_OF_TIME)
        row_add(row, STYLE_QUIET, "there was no time to reach %s.", RUN_TEXT(model, verdict->run));
    else if (cure->outcome == CURE_FAILS)
        row_add(row, STYLE_WARNING, "%s goes wrong%s.", RUN_TEXT(model, cure->last_run),
                cure->last_run > verdict->run ? " instead" : " all the same");
    else
        row_add(row, STYLE_GOOD, "%s %s finite.", RUNS_TEXT(model, cure->first_run, cure->last_run),
                cure->first_run == cure->last_run ? "is" : "are");
}

void add_cures(const struct verdict *verdict, struct page *page) {
    bool lacked_time = false;
    if (verdict->cures.count) add_heading(page, "Tried by replay:");
    for (size_t i = 0; i < verdict->cures.count; i++) {
        const struct cure *cure = &verdict->cures.items[i];
        SCOPED(text) change = {0};
        write_cure_change(cure, &change);
        struct row *row = indented_row(page);
        row_add(row, STYLE_PLAIN, "%s, ", text_string(&change));
        add_outcome(verdict, cure, row);
        lacked_time |= cure->outcome == CURE_OUT_OF_TIME;
    }
    if (lacked_time)
        row_add_prose(indented_row(page), STYLE_QUIET,
                      bytes_of("At the prompt, `why --trials 600` allows ten minutes."));
}
