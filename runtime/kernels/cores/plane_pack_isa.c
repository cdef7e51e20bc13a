#include "runtime/kernels/cores/plane_pack.h"

enum {
    ROOM = 8192 * LANES, // for the rows, in floats: half of the second-level cache that tends to come with such vectors
    MOST_VECTORS = 64,
    LEAST_VECTORS = LANES / 4,
    MOST_PIECES = 8192, // at once, unless LEAST_VECTORS have more
    PLANES_AT_ONCE = 4,
    COLOURS = 3,        // the planes of a network's first layer
    VECTORS_AHEAD = 48, // another core may have written them
};

// Only a step along the outermost axis of the results moves all windows by the same number of pixels.
static int outermost_axis(const struct windows *windows) {
    int axis = 0;
    while (axis < AXIS_WIDTH && windows->axes[axis].out == 1) axis++;
    return axis;
}

static size_t vectors_that_fit(const struct windows *windows, size_t channels, size_t halo) {
    size_t fit = MAX(ROOM / LANES / (channels * windows_taps(windows, 0)), halo) - halo;
    return MIN(MAX(fit, LEAST_VECTORS), MOST_VECTORS);
}

// Lets taps share rows if there is then less to copy.
static void share_rows(struct plane_packer *packer) {
    struct windows shared = *packer->windows;
    struct window_axis *axis = &shared.axes[outermost_axis(&shared)];
    int64_t lines = (axis->size - 1) * axis->dilation / axis->stride;
    if (lines == 0 || lines > axis->out || (axis->stride > 1 && axis->dilation > 1)) return;
    size_t line = shared.out_pixels / (size_t)axis->out, vectors = CEIL_DIV(shared.out_pixels, LANES);
    size_t halo = CEIL_DIV((size_t)lines * line, LANES), size = (size_t)axis->size;
    axis->size = axis->stride;
    axis->out = (int64_t)CEIL_DIV((vectors + halo) * LANES, line);
    shared.out_pixels = (size_t)axis->out * line;
    size_t longest = vectors_that_fit(&shared, packer->channels, halo);
    vectors = MIN(vectors, longest);
    if ((size_t)axis->size * (vectors + halo) >= size * vectors) return;
    packer->of_rows = shared;
    packer->halo = halo;
    packer->longest = longest;
}

// Whether planes are whole cache lines, which fall into many of the cache's sets.
static bool suits_cache(size_t pixels) { return pixels % CACHE_LINE == 0 && pixels / CACHE_LINE % 16 != 0; }

gdbg_status *FOR_ISA(plane_packer_init)(struct plane_packer *packer, const struct core_env *env,
                                        const struct windows *windows, size_t channels) {
    *packer = (struct plane_packer){windows, *windows, .channels = channels, vectors_that_fit(windows, channels, 0)};
    packer->is_pointwise = windows_are_pixels(windows);
    packer->reads_in_place = packer->is_pointwise && suits_cache(windows->in_pixels);
    share_rows(packer);
    TRY(plane_reader_init(&packer->reader, env, &packer->of_rows));
    packer->longest = MIN(packer->longest, MAX(MOST_PIECES / packer->reader.most_pieces, LEAST_VECTORS));
    return NULL;
}

// An odd number of cache lines spreads the rows over the sets of the cache.
static size_t row_step(const struct plane_packer *packer, size_t vectors) {
    return (CEIL_DIV((vectors + packer->halo) * LANES, CACHE_LINE) | 1) * CACHE_LINE;
}

size_t FOR_ISA(plane_packer_room)(const struct plane_packer *packer, size_t vectors) {
    size_t offsets = packer->channels * windows_taps(packer->windows, 0);
    size_t values = packer->reads_in_place ? 0 : packer->channels * packer->reader.taps * row_step(packer, vectors);
    size_t pieces = (vectors + packer->halo) * packer->reader.most_pieces;
    return whole_lines(values * sizeof(float) + offsets * sizeof(size_t) + pieces * sizeof(struct piece));
}

// Returns the place after them.
static size_t *list_offsets(const struct plane_packer *packer, size_t step, size_t *next) {
    const struct windows *windows = packer->windows;
    int outermost = outermost_axis(windows);
    const struct window_axis *axis = &windows->axes[outermost];
    size_t taps = windows_taps(windows, 0), inner = windows_taps(windows, outermost + 1), size = (size_t)axis->size;
    size_t kept = (size_t)packer->of_rows.axes[outermost].size, line = windows->out_pixels / (size_t)axis->out;
    const size_t *first = next;
    for (size_t outer = 0; outer < taps / inner / size; outer++) {
        for (size_t tap = 0; tap < size; tap++) {
            size_t row = (outer * kept + tap % kept) * inner, shift = tap / kept * (size_t)axis->dilation * line;
            for (size_t i = 0; i < inner; i++) *next++ = (row + i) * step + shift;
        }
    }
    size_t channels = packer->channels, channel_step = packer->reader.taps * step;
    for (size_t channel = 1; channel < channels; channel++) {
        for (size_t tap = 0; tap < taps; tap++) *next++ = first[tap] + channel * channel_step;
    }
    return next;
}

// A region on its way into the rows.
struct packing {
    const struct plane_packer *packer;
    struct plane_region region;
    float *rows;
    size_t step; // from row to row
    struct piece *pieces;
};

static void copy_planes(const struct packing *packing) {
    struct plane_region region = packing->region;
    size_t pixels = packing->packer->windows->in_pixels, first = region.first_vector * LANES, step = packing->step;
    size_t last = (region.vectors - 1) * LANES, ahead = CEIL_DIV(VECTORS_AHEAD, region.vectors) * pixels;
    float *to = packing->rows;
    for (const float *from = region.planes + first; region.channels--; from += pixels, to += step) {
        for (size_t i = 0; i <= last + CACHE_LINE; i += CACHE_LINE) __builtin_prefetch(from + ahead + i);
        for (size_t i = 0; i < last; i += LANES) store_all(to + i, load_all(from + i));
        store_all(to + last, load_some(from + last, pixels - first - last));
    }
}

static void locate_windows(const struct packing *packing) {
    const struct plane_packer *packer = packing->packer;
    size_t first = packing->region.first_vector, end = first + packing->region.vectors + packer->halo;
    struct window_cursor at = window_cursor_at(&packer->of_rows, first * LANES);
    struct piece *next = packing->pieces;
    for (size_t vector = first; vector < end; vector++) {
        struct stretch stretches[LANES];
        size_t count = find_stretches(&packer->of_rows, vector, &at, stretches);
        next = list_pieces(&packer->reader, stretches, count, next);
    }
}

// Copies `count` planes from `first` on. That is a constant, and so is `stride` if it is 1 or 2.
static ALWAYS_INLINE void copy_taps(const struct packing *packing, size_t first, size_t count, int64_t stride) {
    const struct plane_packer *packer = packing->packer;
    size_t pixels = packer->windows->in_pixels, step = packing->step, channel_step = packer->reader.taps * step;
    const float *planes = packing->region.planes + first * pixels;
    const struct piece *next = packing->pieces;
    float *rows = packing->rows + first * channel_step;
    for (float *end = rows + (packing->region.vectors + packer->halo) * LANES; rows < end; rows += LANES) {
        for (float *to = rows; to < rows + channel_step; to += step) {
            lanes values[PLANES_AT_ONCE] = {0};
            struct piece piece;
            do {
                piece = *next++;
                for (size_t i = 0; i < count; i++) {
                    __builtin_prefetch(planes + (count + i) * pixels + piece.offset, 0, 2);
                    values[i] = merge_lanes(values[i], load_piece(planes + i * pixels, piece, stride));
                }
            } while (piece.more);
            for (size_t i = 0; i < count; i++) store_all(to + i * channel_step, values[i]);
        }
    }
}

static ALWAYS_INLINE void copy_channels(const struct packing *packing, int64_t stride) {
    size_t channels = packing->region.channels, i = 0;
    for (; i + PLANES_AT_ONCE <= channels; i += PLANES_AT_ONCE) copy_taps(packing, i, PLANES_AT_ONCE, stride);
    for (; i + COLOURS <= channels; i += COLOURS) copy_taps(packing, i, COLOURS, stride);
    for (; i < channels; i++) copy_taps(packing, i, 1, stride);
}

static void copy_windows(const struct packing *packing) {
    int64_t stride = packing->packer->windows->axes[AXIS_WIDTH].stride;
    locate_windows(packing);
    if (stride == 1)
        copy_channels(packing, 1);
    else if (stride == 2)
        copy_channels(packing, 2);
    else
        copy_channels(packing, stride);
}

struct packed_windows FOR_ISA(plane_packer_pack)(const struct plane_packer *packer, const struct plane_region *region,
                                                 void *room) {
    if (packer->reads_in_place) {
        list_offsets(packer, packer->windows->in_pixels, room);
        return (struct packed_windows){region->planes + region->first_vector * LANES, room};
    }
    struct packing packing = {packer, *region, room, row_step(packer, region->vectors)};
    size_t *offsets = (size_t *)(packing.rows + packer->channels * packer->reader.taps * packing.step);
    packing.pieces = (struct piece *)list_offsets(packer, packing.step, offsets);
    (packer->is_pointwise ? copy_planes : copy_windows)(&packing);
    return (struct packed_windows){packing.rows, offsets};
}
