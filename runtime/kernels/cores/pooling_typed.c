// The arithmetic of pooling.
#include "runtime/elements/elem.h"
#include "runtime/kernels/cores/pooling_loops.h"

#if ELEM_IS_FLOAT
#define HOT CPU_CLONES
#define LEAST (-INFINITY)
#else
#define HOT
#define LEAST ELEM_LOWEST
#endif

enum { SLICE = 64 / sizeof(elem) }; // channels, whose running values fit in a vector register or two

// Some channels of one window.
struct slice {
    struct window_run run; // a copy, which no store to a tensor can change
    size_t in, out;        // elements past those of the run's first window, in the image and in the result
    size_t width;
};

// GCC makes vectors of these loops only if it has unrolled neither.
#define FOR_EACH_TAP(tap, first, slice) \
    _Pragma("GCC unroll 1") for (uint32_t tap = first; (tap) < (slice)->run.pixel_count; (tap)++)
#define FOR_EACH_CHANNEL(i, slice) \
    _Pragma("GCC unroll 1") INDEPENDENT_ITERATIONS for (size_t i = 0; (i) < (slice)->width; (i)++)

// Defines a pooling_fn with any attributes. The body that follows is for one `slice`, whose width is mostly a constant.
#define POOLING_LOOP(name, ...)                                                           \
    static ALWAYS_INLINE void name##_slice(const struct slice *slice);                    \
    __VA_ARGS__ static void name(const struct window_run *run) {                          \
        struct slice slice = {*run};                                                      \
        size_t channels = run->channels, step = run->step * channels;                     \
        for (size_t window = 0; window < slice.run.length; window++) {                    \
            slice.in = window * step, slice.out = window * channels, slice.width = SLICE; \
            for (size_t left = channels / SLICE; left > 0; left--) {                      \
                name##_slice(&slice);                                                     \
                slice.in += SLICE, slice.out += SLICE;                                    \
            }                                                                             \
            slice.width = channels % SLICE;                                               \
            if (slice.width) name##_slice(&slice);                                        \
        }                                                                                 \
    }                                                                                     \
    static ALWAYS_INLINE void name##_slice(const struct slice *slice)

static inline size_t offset_of(const struct slice *slice, size_t tap) {
    return slice->run.pixels[tap] * slice->run.channels + slice->in;
}

static inline const elem *pixel_of(const struct slice *slice, size_t tap) {
    return (const elem *)slice->run.image + offset_of(slice, tap);
}

static inline elem *pixel_grad_of(const struct slice *slice, size_t tap) {
    return (elem *)slice->run.image_grad + offset_of(slice, tap);
}

static inline elem *result_of(const struct slice *slice) { return (elem *)slice->run.result + slice->out; }

static inline const elem *result_grad_of(const struct slice *slice) {
    return (const elem *)slice->run.result_grad + slice->out;
}

POOLING_LOOP(max_or_nan, HOT) {
    elem best[SLICE];
    FOR_EACH_CHANNEL (i, slice) best[i] = LEAST;
    FOR_EACH_TAP (tap, 0, slice) {
        const elem *pixel = pixel_of(slice, tap);
        FOR_EACH_CHANNEL (i, slice) best[i] = elem_max(pixel[i], best[i]);
    }
    FOR_EACH_CHANNEL (i, slice) result_of(slice)[i] = best[i];
}

POOLING_LOOP(max_of_numbers, HOT) {
    elem best[SLICE], lowest = slice->run.lowest < 0 ? (elem)slice->run.lowest : ELEM_LOWEST;
    FOR_EACH_CHANNEL (i, slice) best[i] = lowest;
    FOR_EACH_TAP (tap, 0, slice) {
        const elem *pixel = pixel_of(slice, tap);
        FOR_EACH_CHANNEL (i, slice) best[i] = pixel[i] > best[i] ? pixel[i] : best[i];
    }
    FOR_EACH_CHANNEL (i, slice) result_of(slice)[i] = best[i];
}

// The first tap wins until a greater one comes, so a NaN wins only by being first. The window has pixels.
static ALWAYS_INLINE void find_winners(const struct slice *slice, elem *best, uint32_t *winners) {
    const elem *first = pixel_of(slice, 0);
    FOR_EACH_CHANNEL (i, slice) {
        best[i] = first[i];
        winners[i] = 0;
    }
    FOR_EACH_TAP (tap, 1, slice) {
        const elem *pixel = pixel_of(slice, tap);
        FOR_EACH_CHANNEL (i, slice) {
            // A mask, since the compiler would turn a choice into a masked store, which is slow.
            winners[i] ^= (winners[i] ^ tap) & -(uint32_t)(pixel[i] > best[i]);
            best[i] = pixel[i] > best[i] ? pixel[i] : best[i];
        }
    }
}

POOLING_LOOP(max_from_first, ) {
    uint32_t winners[SLICE];
    find_winners(slice, result_of(slice), winners);
    for (size_t i = 0; slice->run.argmax && i < slice->width; i++)
        slice->run.argmax[slice->out + i] = (int64_t)(slice->run.first_index + offset_of(slice, winners[i]) + i);
}

POOLING_LOOP(grad_to_winner, HOT) {
    elem best[SLICE];
    uint32_t winners[SLICE];
    const elem *gradient = result_grad_of(slice);
    find_winners(slice, best, winners);
    FOR_EACH_TAP (tap, 0, slice) {
        elem *to = pixel_grad_of(slice, tap);
        FOR_EACH_CHANNEL (i, slice) {
            elem share = gradient[i];
            to[i] += winners[i] == tap ? share : 0;
        }
    }
}

#if ELEM_IS_FLOAT
POOLING_LOOP(max_to_last, HOT) {
    elem best[SLICE];
    FOR_EACH_CHANNEL (i, slice) best[i] = -INFINITY;
    FOR_EACH_TAP (tap, 0, slice) {
        const elem *pixel = pixel_of(slice, tap);
        FOR_EACH_CHANNEL (i, slice) best[i] = best[i] > pixel[i] ? best[i] : pixel[i];
    }
    FOR_EACH_CHANNEL (i, slice) result_of(slice)[i] = best[i];
}

POOLING_LOOP(grad_to_ties, ) {
    const elem *gradient = result_grad_of(slice), *result = result_of(slice), closeness = (elem)1e-5;
    FOR_EACH_TAP (tap, 0, slice) {
        const elem *pixel = pixel_of(slice, tap);
        elem *to = pixel_grad_of(slice, tap);
        FOR_EACH_CHANNEL (i, slice) {
            elem share = gradient[i];
            to[i] += MATH(fabs)(pixel[i] - result[i]) < closeness ? share : 0;
        }
    }
}

POOLING_LOOP(average, HOT) {
    elem sums[SLICE], count = (elem)slice->run.divisor;
    FOR_EACH_CHANNEL (i, slice) sums[i] = 0;
    FOR_EACH_TAP (tap, 0, slice) {
        const elem *pixel = pixel_of(slice, tap);
        FOR_EACH_CHANNEL (i, slice) sums[i] += pixel[i];
    }
    FOR_EACH_CHANNEL (i, slice) result_of(slice)[i] = sums[i] / count;
}

POOLING_LOOP(grad_to_all, HOT) {
    const elem *gradient = result_grad_of(slice), share = 1 / (elem)slice->run.pixel_count;
    FOR_EACH_TAP (tap, 0, slice) {
        elem *to = pixel_grad_of(slice, tap);
        FOR_EACH_CHANNEL (i, slice) to[i] += gradient[i] * share;
    }
}
#endif

const struct pooling_loops TYPED(pooling_loops) = {
    .forward[POOL_MAX] = max_or_nan,
    .forward[POOL_MAX_OF_NUMBERS] = max_of_numbers,
    .forward[POOL_MAX_FROM_FIRST] = max_from_first,
    .gradient[POOL_MAX_FROM_FIRST] = grad_to_winner,
#if ELEM_IS_FLOAT
    .forward[POOL_MAX_TO_LAST] = max_to_last,
    .gradient[POOL_MAX_TO_LAST] = grad_to_ties,
    .forward[POOL_AVERAGE] = average,
    .gradient[POOL_AVERAGE] = grad_to_all,
#endif
};
