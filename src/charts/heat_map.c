// Which axes of a tensor go where, and which colour a value has.
#include "src/charts/heat_map.h"

#include <math.h>

const struct flaw_look flaw_looks[FLAW_COUNT] = {
    [FLAW_NEG_INF] = {"-inf", "i", {135, 0, 255, true}},
    [FLAW_INF] = {"inf", "I", {255, 0, 215, true}},
    [FLAW_NAN] = {"nan", "N", {255, 0, 0, true}},
};

uint64_t flaw_count(const struct tensor_stats *stats, enum flaw flaw) {
    return (const uint64_t[FLAW_COUNT]){0, stats->neg_inf, stats->pos_inf, stats->nan}[flaw];
}

// Axes

enum { SMALLEST_PICTURE = 8, COLOURS = 3 };

static bool counts_channels(int64_t size) { return size == 1 || size == COLOURS || size == COLOURS + 1; }

// Height, width and channels, perhaps in a batch. Four channels are more often features than a picture with alpha.
static bool looks_like_pictures(const gdbg_tensor *tensor) {
    int rank = tensor->shape.rank;
    if (rank != 3 && rank != 4) return false;
    const int64_t *dims = tensor->shape.dims + rank - 3;
    return dims[0] >= SMALLEST_PICTURE && dims[1] >= SMALLEST_PICTURE && counts_channels(dims[2]) &&
           (dims[2] <= COLOURS || tensor->dtype == DT_UINT8);
}

// The last two that are longer than 1, unless the two before the last look like the sides of a feature map.
static void choose_axes(struct heat_map *map) {
    const struct shape *shape = &map->tensor->shape;
    int longer[MAX_RANK], count = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] > 1) longer[count++] = axis;
    }
    if (count >= 3) {
        int64_t height = shape->dims[longer[count - 3]], width = shape->dims[longer[count - 2]];
        int64_t depth = shape->dims[longer[count - 1]];
        bool has_channels = map->kind == HEAT_PICTURE && counts_channels(depth);
        count -= has_channels || (height == width && width != depth && width > COLOURS);
    }
    map->row_axis = count >= 2 ? longer[count - 2] : NO_AXIS;
    map->column_axis = count >= 1 ? longer[count - 1] : NO_AXIS;
}

// After the picture's sides, or else just before them.
static int find_channels(const struct heat_map *map) {
    const struct shape *shape = &map->tensor->shape;
    int candidates[] = {MAX(map->row_axis, map->column_axis) + 1, MIN(map->row_axis, map->column_axis) - 1};
    if (candidates[0] < shape->rank) candidates[1] = NO_AXIS;
    for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
        int axis = candidates[i];
        if (axis >= 0 && axis < shape->rank && shape->dims[axis] > 1 && counts_channels(shape->dims[axis])) return axis;
    }
    return NO_AXIS;
}

static size_t axis_size(const struct heat_map *map, int axis) {
    return axis == NO_AXIS ? 1 : (size_t)map->tensor->shape.dims[axis];
}

gdbg_status *heat_map_arrange(struct heat_map *map, const int *axes) {
    const gdbg_tensor *tensor = map->tensor;
    if (map->kind == HEAT_AUTO) map->kind = !axes && looks_like_pictures(tensor) ? HEAT_PICTURE : HEAT_MAP;
    if (axes) {
        TRY(shape_axis(axes[0], tensor->shape.rank, &map->row_axis));
        TRY(shape_axis(axes[1], tensor->shape.rank, &map->column_axis));
        if (map->row_axis == map->column_axis) return INVALID("axis %d cannot run both down and across", map->row_axis);
    } else {
        choose_axes(map);
    }
    map->channel_axis = map->kind == HEAT_PICTURE ? find_channels(map) : NO_AXIS;
    map->rows = axis_size(map, map->row_axis);
    map->columns = axis_size(map, map->column_axis);
    map->panels = tensor->count / map->rows / map->columns / axis_size(map, map->channel_axis);
    if (map->kind == HEAT_PICTURE && tensor->dtype == DT_UINT8)
        map->values = (struct scale){0, UINT8_MAX};
    else if (stats_finite_count(&map->stats))
        map->values = (struct scale){map->stats.min, map->stats.max};
    return NULL;
}

void heat_map_name_panel(const struct heat_map *map, size_t panel, struct text *out) {
    if (map->panels == 1) return;
    struct shape others = map->tensor->shape;
    bool drawn[MAX_RANK] = {0};
    for (int axis = 0; axis < others.rank; axis++) {
        drawn[axis] = axis == map->row_axis || axis == map->column_axis || axis == map->channel_axis;
        if (drawn[axis]) others.dims[axis] = 1;
    }
    struct shape at = shape_coordinates(&others, panel);
    for (int axis = 0; axis < others.rank; axis++) {
        if (axis) text_add(out, ",");
        if (drawn[axis])
            text_add(out, ":");
        else
            text_printf(out, "%lld", (long long)at.dims[axis]);
    }
}

// Colours. Neither palette has red or violet, which are for flaws.

enum { STOPS = 5 };
// The stops are among a terminal's 256 colours.
static const uint8_t rising[STOPS][3] = {{0, 0, 95}, {0, 95, 175}, {0, 175, 135}, {135, 215, 95}, {255, 255, 0}};
static const uint8_t signed_palette[STOPS][3] = {
    {175, 215, 255}, {0, 95, 215}, {28, 28, 28}, {175, 95, 0}, {255, 215, 95}};

static uint8_t blend(const uint8_t palette[STOPS][3], int channel, double position) {
    int stop = MIN((int)(position * (STOPS - 1)), STOPS - 2);
    double part = position * (STOPS - 1) - stop;
    return (uint8_t)lround(palette[stop][channel] * (1 - part) + palette[stop + 1][channel] * part);
}

struct rgb heat_map_colour(const struct heat_map *map, double value) {
    struct scale scale = map->values;
    if (map->kind == HEAT_PICTURE) {
        uint8_t grey = (uint8_t)scale_step(&scale, value, UINT8_MAX + 1);
        return RGB(grey, grey, grey);
    }
    // With both signs, zero is dark, and equal magnitudes are equally bright.
    bool is_signed = scale.low < 0 && scale.high > 0;
    value = fmin(fmax(value, scale.low), scale.high);
    if (is_signed) scale = (struct scale){fmin(scale.low, -scale.high), fmax(scale.high, -scale.low)};
    const uint8_t(*palette)[3] = is_signed ? signed_palette : rising;
    double position = scale_position(&scale, value);
    return RGB(blend(palette, 0, position), blend(palette, 1, position), blend(palette, 2, position));
}
