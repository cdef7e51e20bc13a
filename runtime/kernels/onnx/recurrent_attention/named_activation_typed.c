// The arithmetic of the activations that attributes name.
#include "runtime/kernels/math/formulas.h"
#include "runtime/kernels/math/vector_math.h"
#include "runtime/kernels/onnx/recurrent_attention/named_activation.h"

// Replaces each value, which the expression calls x.
#define REPLACE_EACH(expression)         \
    for (size_t i = 0; i < count; i++) { \
        elem x = values[i];              \
        values[i] = (expression);        \
    }

CPU_CLONES static void apply(const struct named_activation *activation, elem *values, size_t count) {
    elem alpha = activation->alpha, beta = activation->beta;
    switch (activation->function) {
    case ACTIVATION_AFFINE: REPLACE_EACH(x * alpha + beta) break;
    case ACTIVATION_CLIP: REPLACE_EACH(clip(x, alpha, beta)) break;
    case ACTIVATION_ELU: REPLACE_EACH(x < 0 ? alpha * MATH(expm1)(x) : x) break;
    case ACTIVATION_HARD_SIGMOID: REPLACE_EACH(clip(x * alpha + beta, 0, 1)) break;
    case ACTIVATION_LEAKY_RELU: REPLACE_EACH(x < 0 ? alpha * x : x) break;
    case ACTIVATION_RELU: REPLACE_EACH(x < 0 ? 0 : x) break;
    case ACTIVATION_SCALED_TANH: REPLACE_EACH((alpha * MATH(tanh)(beta * x))) break;
    case ACTIVATION_SIGMOID: TYPED(vector_sigmoid)(values, values, count); break;
    case ACTIVATION_SOFTPLUS: TYPED(vector_softplus)(values, values, count); break;
    case ACTIVATION_SOFTSIGN: REPLACE_EACH(x / (1 + MATH(fabs)(x))) break;
    case ACTIVATION_TANH: TYPED(vector_tanh)(values, values, count); break;
    case ACTIVATION_THRESHOLDED_RELU: REPLACE_EACH(x > alpha ? x : 0) break;
    }
}

void TYPED(activation_apply)(const struct named_activation *activation, elem *values, size_t count) {
    apply(activation, values, count);
}
