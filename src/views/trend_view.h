// A tensor's trend as a line chart, with what stands out in words.
#pragma once

#include "src/charts/line_chart.h"
#include "src/diagnosis/history/trend.h"

// `path` may be NULL; otherwise the chart is saved there too.
MUST_USE gdbg_status *trend_view(const struct trend *trend, enum scale_choice scale, struct screen screen,
                                 const char *path, struct page *page);
