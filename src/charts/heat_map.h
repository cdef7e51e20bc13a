// A tensor as colours. Two of its axes run down and across a panel, and there is a panel for each position along the
// others, so that every element is drawn.
#pragma once

#include "runtime/tensor/stats.h"
#include "src/charts/image.h"
#include "src/charts/scale.h"
#include "src/page/page.h"

enum heat_kind { HEAT_AUTO, HEAT_MAP, HEAT_PICTURE };
#define HEAT_KINDS "auto|map|picture"

enum { NO_AXIS = -1 };

struct heat_map {
    const gdbg_tensor *tensor; // real, and not empty
    struct tensor_stats stats;
    enum heat_kind kind;
    int row_axis, column_axis; // either may be NO_AXIS
    int channel_axis;          // of a picture in colour
    size_t rows, columns, panels;
    struct scale values; // what lies beyond it has the colour of its end
};

// Fills in the rest of a map of which `tensor`, `stats` and `kind` are set. `axes` is the row and column axes, or NULL.
MUST_USE gdbg_status *heat_map_arrange(struct heat_map *map, const int *axes);

// "2,:,:,0" for a panel. Nothing if there is only one.
void heat_map_name_panel(const struct heat_map *map, size_t panel, struct text *out);

struct rgb heat_map_colour(const struct heat_map *map, double value);

// What is wrong in a cell. Of several, the last listed counts.
enum flaw { FLAW_NONE, FLAW_NEG_INF, FLAW_INF, FLAW_NAN, FLAW_COUNT };
extern const struct flaw_look {
    const char *name, *letter;
    struct rgb colour;
} flaw_looks[FLAW_COUNT];
uint64_t flaw_count(const struct tensor_stats *stats, enum flaw flaw);

// Where a map is drawn. All sizes are in dots.
struct heat_canvas {
    int width, height;
    int dot_height;                        // in dot widths: 1 or 2
    int gap_x, gap_y;                      // between panels
    int smallest_panel;                    // side to which a panel may be scaled down, before panels are merged instead
    int smallest_element, largest_element; // sides; the first gives way to `smallest_panel`
    bool has_paired_rows;                  // so that heights should be even
};

// A map fitted to a canvas. Where it does not fit, a cell stands for several elements: for their mean in a picture, and
// else for the one furthest from zero. One that is not finite always shows.
struct heat_raster {
    const struct heat_map *map;
    int panels, across; // shown, and in each row of them
    int width, height;  // of a panel, in dots
    int rows, columns;  // of a panel, in cells
    struct heat_cell *cells;
};
void heat_raster_free(struct heat_raster *raster);

MUST_USE gdbg_status *raster_draw(const struct heat_map *map, const struct heat_canvas *canvas,
                                  struct heat_raster *out);

// A sentence on what a cell stands for. Nothing if that is one element.
void raster_describe(const struct heat_raster *raster, struct text *out);

struct dot {
    enum flaw flaw;
    double level;      // of brightness, from 0 to 1
    struct rgb colour; // if there is no flaw
};
struct dot raster_dot(const struct heat_raster *raster, int panel, int x, int y);

// The first of `count` rows, columns or panels that is drawn at `place`, of `places`.
size_t raster_first_at(int place, int places, size_t count);

// Both end with a legend.
MUST_USE gdbg_status *heat_map_rows(const struct heat_map *map, struct screen screen, struct page *page);
MUST_USE gdbg_status *heat_map_image(const struct heat_map *map, const char *title, struct image *out);
