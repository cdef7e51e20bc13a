// The .npy encoding, apart from where its bytes are kept: in a file of their own, or in an archive.
#pragma once

#include "base/text.h"
#include "runtime/tensor/tensor.h"

struct npy_input {
    gdbg_status *(*read)(void *context, void *to, size_t size); // never asked for more than `remaining`
    void *context;
    uint64_t remaining;
};

MUST_USE gdbg_status *npy_decode(struct npy_input *input, gdbg_tensor **out);

// An encoded array: the header, then the elements of `body`.
struct npy_output {
    struct text header;
    gdbg_tensor *body;
};

// `output` starts zeroed, and must be freed even after a failure.
MUST_USE gdbg_status *npy_encode(gdbg_tensor *tensor, struct npy_output *output);
void npy_output_free(struct npy_output *output);
