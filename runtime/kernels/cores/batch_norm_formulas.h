// The arithmetic of batch normalisation, for any back end. A `factor` is the scale times the inverse deviation.
#pragma once

#include "runtime/elements/elem.h"

FORMULA elem inverse_deviation(elem variance, elem epsilon) { return 1 / MATH(sqrt)(variance + epsilon); }
FORMULA elem normalised(elem x, elem mean, elem factor, elem offset) { return (x - mean) * factor + offset; }

FORMULA elem unbiasing(elem count) { return count / MAX(count - 1, 1); }

// With a weight of 1 the old averages may be missing.
FORMULA elem running_average(elem batch, elem correction, elem weight, const elem *old, size_t channel) {
    elem share = weight * correction * batch;
    return weight == 1 ? share : share + (1 - weight) * old[channel];
}

// `centred_sum` is that of dy * (x - mean) over `count` pixels.
FORMULA elem variance_slope(elem inverse, elem centred_sum, elem count) {
    return inverse * inverse * (centred_sum / count);
}
FORMULA elem backpropagated(elem centred_dy, elem centred_x, elem slope, elem factor) {
    return (centred_dy - centred_x * slope) * factor;
}
