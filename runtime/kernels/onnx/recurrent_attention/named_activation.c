#include "runtime/kernels/onnx/recurrent_attention/named_activation.h"

#include <math.h>
#include <strings.h>

static const struct {
    const char *name;
    struct named_activation activation;
} activations[] = {
    {"Affine", {ACTIVATION_AFFINE, 2, 1, 0}},
    {"Clip", {ACTIVATION_CLIP, 2, -INFINITY, INFINITY}},
    {"Elu", {ACTIVATION_ELU, 1, 1}},
    {"HardSigmoid", {ACTIVATION_HARD_SIGMOID, 2, 0.2F, 0.5F}},
    {"LeakyRelu", {ACTIVATION_LEAKY_RELU, 1, 0.01F}},
    {"Relu", {ACTIVATION_RELU}},
    {"ScaledTanh", {ACTIVATION_SCALED_TANH, 2, 1, 1}},
    {"Sigmoid", {ACTIVATION_SIGMOID}},
    {"Softplus", {ACTIVATION_SOFTPLUS}},
    {"Softsign", {ACTIVATION_SOFTSIGN}},
    {"Tanh", {ACTIVATION_TANH}},
    {"ThresholdedRelu", {ACTIVATION_THRESHOLDED_RELU, 1, 1}},
};

gdbg_status *activation_named(struct bytes name, struct named_activation *out) {
    for (size_t i = 0; i < ARRAY_SIZE(activations); i++) {
        const char *known = activations[i].name;
        if (name.size != strlen(known) || strncasecmp(name.data, known, name.size) != 0) continue;
        *out = activations[i].activation;
        return NULL;
    }
    return status_new(GDBG_UNIMPLEMENTED, "gdbg does not support the activation \"%.*s\"", BYTES_ARGS(name));
}
