// The arithmetic of pooling. TensorFlow's three kinds of maximum differ over NaN, and each is followed here.
#include "runtime/kernels/elem.h"
#include "runtime/kernels/nn/pooling.h"
#include "runtime/kernels/nn/tables.h"

#if ELEM_IS_FLOAT
#define HOT CPU_CLONES
#else
#define HOT
#endif

static inline const elem *pixel_of(const struct pooling_window *window, size_t tap) {
    return (const elem *)window->image + window->pixels[tap] * window->channels;
}

static inline elem *pixel_grad_of(const struct pooling_window *window, size_t tap) {
    return (elem *)window->image_grad + window->pixels[tap] * window->channels;
}

// MaxPool passes over every NaN, and never gives less than the lowest finite value.
HOT static void max_of_numbers(const struct pooling_window *window) {
    elem *restrict best = window->result, lowest = window->lowest < 0 ? (elem)window->lowest : ELEM_LOWEST;
    size_t channels = window->channels;
    for (size_t i = 0; i < channels; i++) best[i] = lowest;
    for (size_t tap = 0; tap < window->count; tap++) {
        const elem *restrict pixel = pixel_of(window, tap);
        for (size_t i = 0; i < channels; i++) best[i] = pixel[i] > best[i] ? pixel[i] : best[i];
    }
}

// The first pixel wins until a greater one comes, so a NaN wins only by being first. The window has pixels.
static ALWAYS_INLINE void find_winners(const struct pooling_window *window, elem *restrict best,
                                       uint32_t *restrict winners) {
    size_t channels = window->channels;
    const elem *first = pixel_of(window, 0);
    uint32_t index = window->pixels[0];
    for (size_t i = 0; i < channels; i++) {
        best[i] = first[i];
        winners[i] = index;
    }
    for (size_t tap = 1; tap < window->count; tap++) {
        const elem *pixel = pixel_of(window, tap);
        index = window->pixels[tap];
        for (size_t i = 0; i < channels; i++) {
            // A mask, since the compiler would turn a choice into a masked store, which is slow.
            winners[i] ^= (winners[i] ^ index) & -(uint32_t)(pixel[i] > best[i]);
            best[i] = pixel[i] > best[i] ? pixel[i] : best[i];
        }
    }
}

static void max_from_first(const struct pooling_window *window) {
    find_winners(window, window->result, window->winners);
}

HOT static void grad_to_winner(const struct pooling_window *window) {
    const elem *restrict gradient = window->result_grad;
    const uint32_t *restrict winners = window->winners;
    size_t channels = window->channels;
    find_winners(window, window->best, window->winners);
    for (size_t tap = 0; tap < window->count; tap++) {
        elem *restrict to = pixel_grad_of(window, tap);
        uint32_t index = window->pixels[tap];
        for (size_t i = 0; i < channels; i++) {
            elem share = gradient[i];
            to[i] += winners[i] == index ? share : 0;
        }
    }
}

static void scatter(void *to, const void *from, const int64_t *indices, size_t count) {
    for (size_t i = 0; i < count; i++) ((elem *)to)[indices[i]] += ((const elem *)from)[i];
}

#if ELEM_IS_FLOAT
// In MaxPool3D a NaN replaces what came before it, and is replaced by whatever comes next.
HOT static void max_to_last(const struct pooling_window *window) {
    elem *restrict best = window->result;
    size_t channels = window->channels;
    for (size_t i = 0; i < channels; i++) best[i] = -INFINITY;
    for (size_t tap = 0; tap < window->count; tap++) {
        const elem *restrict pixel = pixel_of(window, tap);
        for (size_t i = 0; i < channels; i++) best[i] = best[i] > pixel[i] ? best[i] : pixel[i];
    }
}

// MaxPool3DGrad gives the whole gradient to every pixel that is close to the result.
static void grad_to_ties(const struct pooling_window *window) {
    const elem *gradient = window->result_grad, *result = window->result, closeness = (elem)1e-5;
    size_t channels = window->channels;
    for (size_t tap = 0; tap < window->count; tap++) {
        const elem *pixel = pixel_of(window, tap);
        elem *restrict to = pixel_grad_of(window, tap);
        for (size_t i = 0; i < channels; i++) {
            elem share = gradient[i];
            to[i] += MATH(fabs)(pixel[i] - result[i]) < closeness ? share : 0;
        }
    }
}

HOT static void average(const struct pooling_window *window) {
    elem *restrict sums = window->result, count = (elem)window->count;
    size_t channels = window->channels;
    for (size_t i = 0; i < channels; i++) sums[i] = 0;
    for (size_t tap = 0; tap < window->count; tap++) {
        const elem *restrict pixel = pixel_of(window, tap);
        for (size_t i = 0; i < channels; i++) sums[i] += pixel[i];
    }
    for (size_t i = 0; i < channels; i++) sums[i] /= count;
}

HOT static void grad_to_all(const struct pooling_window *window) {
    const elem *restrict gradient = window->result_grad, share = 1 / (elem)window->count;
    size_t channels = window->channels;
    for (size_t tap = 0; tap < window->count; tap++) {
        elem *restrict to = pixel_grad_of(window, tap);
        for (size_t i = 0; i < channels; i++) to[i] += gradient[i] * share;
    }
}
#endif

#define ROW(op, form, ...)                                                                                    \
    {                                                                                                         \
        op, ELEM_DTYPE, pooling_compute, pooling_prepare, .data = &(const struct pooling_loops){__VA_ARGS__}, \
                                                          .variant = (form)                                   \
    }

const struct kernel_def TYPED(pooling_kernels)[] = {
    ROW("MaxPool", 0, max_of_numbers, max_from_first),
    ROW("MaxPoolV2", POOLING_WINDOW_INPUTS, max_of_numbers, max_from_first),
    ROW("MaxPoolWithArgmax", POOLING_ARGMAX, max_from_first),
    ROW("MaxPoolGrad", POOLING_GRAD, grad_to_winner),
    ROW("MaxPoolGradV2", POOLING_GRAD | POOLING_WINDOW_INPUTS, grad_to_winner),
    {"MaxPoolGradWithArgmax", ELEM_DTYPE, pooling_scatter_compute, pooling_prepare, .loop = (void (*)(void))scatter,
     .variant = POOLING_GRAD | POOLING_ARGMAX},
#if ELEM_IS_FLOAT
    ROW("MaxPool3D", POOLING_3D, max_to_last),
    ROW("MaxPool3DGrad", POOLING_3D | POOLING_GRAD, grad_to_ties),
    ROW("AvgPool", POOLING_AVERAGE, average),
    ROW("AvgPoolGrad", POOLING_AVERAGE | POOLING_GRAD, grad_to_all),
    ROW("AvgPool3D", POOLING_AVERAGE | POOLING_3D, average),
    ROW("AvgPool3DGrad", POOLING_AVERAGE | POOLING_3D | POOLING_GRAD, grad_to_all),
#endif
    {0},
};
