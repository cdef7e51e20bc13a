// Reads what a tap sees for a vector of neighbouring windows, straight from a plane. The windows may span several lines
// and reach into the padding, so the vector is put together from masked loads, which are the same for every plane.
#pragma once

#include "runtime/blas/lanes.h"
#include "runtime/kernels/cores/planes.h"
#include "runtime/kernels/cores/support.h"

#if LANES == 16
#define FOR_ISA(name) name##_avx512
#else
#define FOR_ISA(name) name##_avx2
#endif

enum { CACHE_LINE = 16 }; // in floats

static inline size_t whole_lines(size_t bytes) { return CEIL_DIV(bytes, 64) * 64; }

// One load: lane i is element `offset` + i * stride of the plane. Every tap has at least one, which may have no lanes.
struct piece {
    int64_t offset;
    uint32_t elements; // for a stride of 2, the elements to load from `offset` on, a bit for each
    uint16_t lanes;    // a bit for each
    bool more;         // the next piece is of the same tap
};

struct plane_reader {
    const struct windows *windows;
    size_t taps, vectors;    // of a window, and of a plane of the result
    size_t most_pieces;      // of one vector
    struct interval *inside; // for each tap along the width, the windows of a line that have it inside the image
};

static inline MUST_USE gdbg_status *plane_reader_init(struct plane_reader *reader, const struct core_env *env,
                                                      const struct windows *windows) {
    const struct window_axis *width = &windows->axes[AXIS_WIDTH];
    size_t taps = windows_taps(windows, 0);
    size_t lines = MIN((LANES - 1) / (size_t)width->out + 2, LANES);
    *reader = (struct plane_reader){windows, taps, CEIL_DIV(windows->out_pixels, LANES), taps * lines};
    TRY(SCRATCH(env, reader->inside, width->size));
    for (int64_t tap = 0; tap < width->size; tap++)
        reader->inside[tap] = steps_within(window_position(width, 0, tap), width->stride, width->out, width->in);
    return NULL;
}

// The windows of a vector that are on one line.
struct stretch {
    int64_t z, y;       // the place of the line in the result
    int64_t begin, end; // along the line
    int64_t origin;     // the place along it that lane 0 would have
};

// `at` is the first pixel of `vector`, and moves on to that of the next. Returns the number of stretches.
static inline size_t find_stretches(const struct windows *windows, size_t vector, struct window_cursor *at,
                                    struct stretch stretches[LANES]) {
    int64_t count = (int64_t)MIN(windows->out_pixels - vector * LANES, LANES);
    size_t found = 0;
    for (int64_t lane = 0, length = 0; lane < count; lane += length) {
        int64_t x = at->at[AXIS_WIDTH];
        length = MIN(count - lane, windows->axes[AXIS_WIDTH].out - x);
        stretches[found++] = (struct stretch){at->at[AXIS_DEPTH], at->at[AXIS_HEIGHT], x, x + length, x - lane};
        window_cursor_advance(windows, at, length);
    }
    return found;
}

static inline uint32_t bit_range(int64_t begin, int64_t end) { return (1U << end) - (1U << begin); }

// Writes the pieces of the taps along the width, for stretches that have them on the lines that start at `lines`. A
// negative start is in the padding.
static inline struct piece *add_pieces(const struct plane_reader *reader, const struct stretch *stretches,
                                       const int64_t *lines, size_t count, struct piece *next) {
    const struct window_axis width = reader->windows->axes[AXIS_WIDTH];
    for (int64_t tap = 0; tap < width.size; tap++) {
        struct interval inside = reader->inside[tap];
        struct piece piece = {0};
        for (size_t i = 0; i < count; i++) {
            int64_t origin = stretches[i].origin, offset = lines[i] + window_position(&width, origin, tap);
            int64_t begin = MAX(stretches[i].begin, inside.begin) - origin;
            int64_t end = MIN(stretches[i].end, inside.end) - origin;
            if (lines[i] < 0 || begin >= end) continue;
            if (piece.lanes && piece.offset != offset) {
                *next++ = (struct piece){piece.offset, piece.elements, piece.lanes, true};
                piece = (struct piece){0};
            }
            piece.offset = offset;
            piece.lanes |= (uint16_t)bit_range(begin, end);
            piece.elements |= bit_range(2 * begin, 2 * end - 1);
        }
        *next++ = piece;
    }
    return next;
}

// Writes the pieces of one vector, tap by tap in row-major order, and returns the place after them.
static inline struct piece *list_pieces(const struct plane_reader *reader, const struct stretch *stretches,
                                        size_t count, struct piece *next) {
    const struct window_axis *depth = &reader->windows->axes[AXIS_DEPTH], *height = depth + 1, *width = depth + 2;
    for (int64_t depth_tap = 0; depth_tap < depth->size; depth_tap++) {
        for (int64_t height_tap = 0; height_tap < height->size; height_tap++) {
            int64_t lines[LANES];
            for (size_t i = 0; i < count; i++) {
                int64_t z = window_position(depth, stretches[i].z, depth_tap);
                int64_t y = window_position(height, stretches[i].y, height_tap);
                bool inside = window_is_inside(depth, z) && window_is_inside(height, y);
                lines[i] = inside ? (z * height->in + y) * width->in : -1;
            }
            next = add_pieces(reader, stretches, lines, count, next);
        }
    }
    return next;
}

// The lanes that a piece lacks are zero. Callers make `stride` a constant where it is 1 or 2.
static ALWAYS_INLINE lanes load_piece(const float *plane, struct piece piece, int64_t stride) {
    const float *from = plane + piece.offset;
    if (stride == 1) return load_lanes(from, piece.lanes);
    if (stride == 2)
        return even_lanes(load_lanes(from, piece.elements), load_lanes(from + LANES, piece.elements >> LANES));
    return gather_lanes(from, (int)stride, piece.lanes);
}
