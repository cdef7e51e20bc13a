// A rectangle of the screen. Panes are cut from its edges, and get only what is left, so no size is too small.
#pragma once

#include "base/compiler.h"

struct area {
    size_t top, left, rows, columns;
};

static inline struct area area_cut_top(struct area *area, size_t rows) {
    struct area cut = {area->top, area->left, MIN(rows, area->rows), area->columns};
    area->top += cut.rows;
    area->rows -= cut.rows;
    return cut;
}

static inline struct area area_cut_bottom(struct area *area, size_t rows) {
    rows = MIN(rows, area->rows);
    area->rows -= rows;
    return (struct area){area->top + area->rows, area->left, rows, area->columns};
}

static inline struct area area_cut_left(struct area *area, size_t columns) {
    struct area cut = {area->top, area->left, area->rows, MIN(columns, area->columns)};
    area->left += cut.columns;
    area->columns -= cut.columns;
    return cut;
}

static inline struct area area_cut_right(struct area *area, size_t columns) {
    columns = MIN(columns, area->columns);
    area->columns -= columns;
    return (struct area){area->top, area->left + area->columns, area->rows, columns};
}

static inline bool area_holds(struct area area, size_t row, size_t column) {
    return row - area.top < area.rows && column - area.left < area.columns;
}
