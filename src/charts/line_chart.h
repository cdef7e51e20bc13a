// A value through time, or the least, mean and greatest of many.
#pragma once

#include "src/charts/image.h"
#include "src/charts/scale.h"
#include "src/page/page.h"

enum chart_line { LINE_MIN, LINE_MAX, LINE_MEAN, LINE_COUNT };
// What cannot be put on the scale has a row of marks to itself.
enum off_scale { OFF_SCALE_NAN_OR_INF, OFF_SCALE_NAN, OFF_SCALE_INF, OFF_SCALE_NEG_INF, OFF_SCALE_COUNT };

struct chart_point {
    double x;
    double y[LINE_COUNT]; // NaN where the lines break
    bool off_scale[OFF_SCALE_COUNT];
};

struct line_chart {
    const struct chart_point *points; // at least one, with rising x
    size_t count;
    const char *x_name; // "run"

    // Set by line_chart_fit.
    struct scale x, y;
    bool has_lines, has_spread; // anything finite; a point whose least and greatest differ
    bool off_scale[OFF_SCALE_COUNT];
};

// The automatic scale is logarithmic if a linear one would flatten much of the line.
MUST_USE gdbg_status *line_chart_fit(struct line_chart *chart, enum scale_choice choice);

MUST_USE gdbg_status *line_chart_rows(const struct line_chart *chart, struct screen screen, struct page *page);
MUST_USE gdbg_status *line_chart_image(const struct line_chart *chart, const char *title, struct image *out);
