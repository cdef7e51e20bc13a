// Fits a heat map to a canvas, and sums its elements up in cells.
#include "base/interrupt.h"
#include "src/charts/heat_map.h"

#include "runtime/tensor/convert.h"

#include <math.h>

enum { COLOURS = 3, BLOCK = 512 };

struct heat_cell {
    double values[COLOURS]; // in a picture, the mean so far of each channel
    uint64_t counts[COLOURS];
    enum flaw flaw;
};

void heat_raster_free(struct heat_raster *raster) { free(STEAL(raster->cells)); }

// Layout

// What a panel's side comes to: a whole number of dots for each element if there is room, and else all the room.
static int fit_side(size_t elements, int room, int most_each) {
    size_t each = MIN((size_t)room / MAX(elements, 1), (size_t)MAX(most_each, 1));
    return each ? (int)(elements * each) : room;
}

// Elements are square, except in a map that is too long to fit. Returns the least number of dot widths that they get.
static double size_panel(const struct heat_map *map, const struct heat_canvas *canvas, int width, int height,
                         struct heat_raster *raster) {
    int tall = canvas->dot_height;
    double zoom = fmin(width / (double)map->columns, height * tall / (double)map->rows);
    int each = (int)fmin(zoom, canvas->largest_element), unit = tall == 2 || canvas->has_paired_rows ? 2 : 1;
    if (each > unit) each -= each % unit;
    if (zoom < tall && map->kind == HEAT_PICTURE) {
        zoom = fmin(zoom, 1);
        raster->width = MAX((int)((double)map->columns * zoom), 1);
        raster->height = MAX((int)((double)map->rows * zoom / tall), 1);
        return zoom;
    }
    // A side that is much the shorter is stretched, so that it can be seen.
    bool is_flat = map->rows * 4 < map->columns, is_thin = map->columns * 4 < map->rows;
    raster->width = fit_side(map->columns, width, is_thin ? canvas->largest_element : each);
    raster->height = fit_side(map->rows, height, (is_flat ? canvas->largest_element : each) / tall);
    return zoom;
}

// How many panels fit along one side.
static int room_for(const struct heat_canvas *canvas, int length, int gap, size_t elements, int dot_size) {
    size_t smallest = MIN(elements * (size_t)canvas->smallest_element, (size_t)(canvas->smallest_panel / dot_size));
    return MAX((length + gap) / ((int)smallest + gap), 1);
}

// Tries each number of panels to a row, and keeps the one that draws them largest.
static void lay_out(const struct heat_map *map, const struct heat_canvas *canvas, struct heat_raster *raster) {
    int most_across = room_for(canvas, canvas->width, canvas->gap_x, map->columns, 1);
    int most_down = room_for(canvas, canvas->height, canvas->gap_y, map->rows, canvas->dot_height);
    int panels = (int)MIN(map->panels, (size_t)most_across * (size_t)most_down);
    double best = 0;
    for (int across = MAX(CEIL_DIV(panels, most_down), 1); across <= MIN(most_across, panels); across++) {
        struct heat_raster trial = {map, panels, across};
        int width = (canvas->width + canvas->gap_x) / across - canvas->gap_x;
        int height = (canvas->height + canvas->gap_y) / CEIL_DIV(panels, across) - canvas->gap_y;
        if (canvas->has_paired_rows) height -= height % 2;
        double zoom = fmin(size_panel(map, canvas, MAX(width, 1), MAX(height, 1), &trial), canvas->largest_element);
        if (zoom < best || (zoom == best && zoom < canvas->largest_element)) continue;
        best = zoom;
        *raster = trial;
    }
    raster->rows = (int)MIN(map->rows, (size_t)raster->height);
    raster->columns = (int)MIN(map->columns, (size_t)raster->width);
}

size_t raster_first_at(int place, int places, size_t count) {
    double first = place * (double)count / places;
    return (size_t)(count < (size_t)places ? floor(first) : fmax(ceil(first - 0.5), 0));
}

void raster_describe(const struct heat_raster *raster, struct text *out) {
    const struct heat_map *map = raster->map;
    size_t rows = CEIL_DIV(map->rows, (size_t)raster->rows), columns = CEIL_DIV(map->columns, (size_t)raster->columns);
    size_t panels = CEIL_DIV(map->panels, (size_t)raster->panels);
    if (rows * columns * panels == 1) return;
    text_printf(out, "Scaled down: a cell is the %s of up to %zu x %zu",
                map->kind == HEAT_PICTURE ? "mean" : "furthest from 0", rows, columns);
    if (panels > 1) text_printf(out, ", in %zu panels", panels);
    text_add(out, ".");
}

// Summing up

enum raster_part { PANEL, ROW, COLUMN, CHANNEL, PART_COUNT };

// Walks the elements in their order, and knows the panel, row, column and channel of each.
struct raster_walk {
    const struct shape *shape;
    enum raster_part parts[MAX_RANK];
    int64_t steps[MAX_RANK], coordinates[MAX_RANK], at[PART_COUNT];
};

static struct raster_walk walk_start(const struct heat_map *map) {
    struct raster_walk walk = {&map->tensor->shape};
    int64_t panels = 1;
    for (int axis = walk.shape->rank - 1; axis >= 0; axis--) {
        enum raster_part part = axis == map->row_axis ? ROW : axis == map->column_axis ? COLUMN : PANEL;
        walk.parts[axis] = axis == map->channel_axis ? CHANNEL : part;
        walk.steps[axis] = walk.parts[axis] == PANEL ? panels : 1;
        if (walk.parts[axis] == PANEL) panels *= walk.shape->dims[axis];
    }
    return walk;
}

static void walk_on(struct raster_walk *walk) {
    for (int axis = walk->shape->rank - 1; axis >= 0; axis--) {
        walk->at[walk->parts[axis]] += walk->steps[axis];
        if (++walk->coordinates[axis] < walk->shape->dims[axis]) return;
        walk->at[walk->parts[axis]] -= walk->steps[axis] * walk->coordinates[axis];
        walk->coordinates[axis] = 0;
    }
}

static void take_in(struct heat_cell *cell, int64_t channel, double value, bool averages) {
    if (!isfinite(value)) {
        enum flaw flaw = isnan(value) ? FLAW_NAN : value > 0 ? FLAW_INF : FLAW_NEG_INF;
        cell->flaw = MAX(cell->flaw, flaw);
    } else if (!averages) {
        if (fabs(value) > fabs(cell->values[0])) cell->values[0] = value;
    } else if (channel < COLOURS) {
        double share = 1 / (double)++cell->counts[channel];
        cell->values[channel] = cell->values[channel] * (1 - share) + value * share;
    }
}

static int64_t place_of(int64_t index, double ratio) { return (int64_t)(((double)index + 0.5) * ratio); }

gdbg_status *raster_draw(const struct heat_map *map, const struct heat_canvas *canvas, struct heat_raster *out) {
    lay_out(map, canvas, out);
    TRY(NEW(out->cells, out->panels * out->rows * out->columns));
    double ratios[] = {out->panels / (double)map->panels, out->rows / (double)map->rows,
                       out->columns / (double)map->columns};
    struct raster_walk walk = walk_start(map);
    double values[BLOCK];
    for (size_t start = 0; start < map->tensor->count; start += BLOCK) {
        TRY(interrupt_check());
        size_t count = MIN(map->tensor->count - start, BLOCK);
        tensor_read_doubles(map->tensor, start, count, values);
        for (size_t i = 0; i < count; i++, walk_on(&walk)) {
            int64_t row = place_of(walk.at[PANEL], ratios[PANEL]) * out->rows + place_of(walk.at[ROW], ratios[ROW]);
            take_in(&out->cells[row * out->columns + place_of(walk.at[COLUMN], ratios[COLUMN])], walk.at[CHANNEL],
                    values[i], map->kind == HEAT_PICTURE);
        }
    }
    return NULL;
}

struct dot raster_dot(const struct heat_raster *raster, int panel, int x, int y) {
    const struct heat_map *map = raster->map;
    int row = panel * raster->rows + y * raster->rows / raster->height;
    const struct heat_cell *cell = &raster->cells[row * raster->columns + x * raster->columns / raster->width];
    struct dot dot = {cell->flaw, scale_position(&map->values, cell->values[0]), heat_map_colour(map, cell->values[0])};
    if (map->channel_axis == NO_AXIS) return dot;
    dot.colour.green = heat_map_colour(map, cell->values[1]).green;
    dot.colour.blue = heat_map_colour(map, cell->values[2]).blue;
    dot.level = (0.299 * dot.colour.red + 0.587 * dot.colour.green + 0.114 * dot.colour.blue) / UINT8_MAX;
    return dot;
}
