#include "src/views/change_view.h"

#include "base/number.h"
#include "src/compare/record/difference.h"
#include "src/views/elements.h"
#include "src/views/summary.h"

#include <math.h>

static void add_value(const struct debugger *debugger, const struct node *variable, const char *label,
                      gdbg_tensor *value, struct page *page) {
    struct shown_tensor shown = shown_live(debugger, (struct edge){variable, 0}, value);
    shown.is_variable = true;
    struct row *row = page_row(page);
    row_add(row, STYLE_QUIET, "  %s  ", label);
    row_add_value(row, &shown);
    json_open(page_json(page), label, '{');
    summary_json(page_json(page), &shown, (size_t)debugger_setting(debugger, SETTING_PRINT_ELEMENTS));
    json_close(page_json(page), '}');
}

static void add_element(const gdbg_tensor *tensor, size_t index, struct row *row) {
    SCOPED(text) element = {0};
    element_write(tensor, index, &element);
    row_add(row, element_is_bad(tensor, index) ? STYLE_BAD : STYLE_PLAIN, "%s", text_string(&element));
}

// "5 of 8 changed; most at [3], from 0.25 to 0.5"
static void add_difference(const gdbg_tensor *before, const gdbg_tensor *after, const struct difference *difference,
                           struct page *page) {
    struct shape at = shape_coordinates(&after->shape, difference->index);
    bool has_size = difference->by == LIKENESS_ELEMENTS;
    json_uint(page_json(page), "changed", difference->unequal);
    json_ints(page_json(page), "index", at.dims, (size_t)at.rank);
    if (has_size) json_double(page_json(page), "max_abs_diff", difference->max_abs);
    if (after->count == 1) return; // the values above say it all
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "  %zu of %zu changed; ", difference->unequal, after->count);
    const char *which = has_size && isfinite(difference->max_abs) ? "most at " : "first at ";
    row_add(row, STYLE_PLAIN, "%s%s, from ", difference->unequal > 1 ? which : "at ", SHAPE_TEXT(&at));
    add_element(before, difference->index, row);
    row_add(row, STYLE_PLAIN, " to ");
    add_element(after, difference->index, row);
}

gdbg_status *change_view(const struct debugger *debugger, const struct node *variable, gdbg_tensor *before,
                         gdbg_tensor *after, struct page *page) {
    struct difference difference = {0};
    if (before && after && dtype_kind(after->dtype) != KIND_OPAQUE)
        TRY(difference_of_values(before, after, &difference));
    json_open(page_json(page), "change", '{');
    add_value(debugger, variable, "old", before, page);
    add_value(debugger, variable, "new", after, page);
    if (before && after && difference.unequal) add_difference(before, after, &difference, page);
    json_close(page_json(page), '}');
    return NULL;
}
