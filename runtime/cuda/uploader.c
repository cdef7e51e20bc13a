#include "runtime/cuda/uploader.h"

#include <string.h>

enum { PIECE_ALIGNMENT = 256 };

static const struct device_fault *take_next_tray(struct uploader *uploader, cudaStream_t queue) {
    CHECK(CUDA(cudaEventRecord, uploader->trays[uploader->current].emptied, queue));
    size_t next = (uploader->current + 1) % TRAY_COUNT;
    if (uploader->trays[next].bytes) CHECK(CUDA(cudaEventSynchronize, uploader->trays[next].emptied));
    uploader->current = next;
    uploader->used = 0;
    return NULL;
}

static const struct device_fault *prepare_tray(struct upload_tray *tray) {
    if (!tray->emptied) CHECK(CUDA(cudaEventCreateWithFlags, &tray->emptied, cudaEventDisableTiming));
    void *bytes = NULL;
    CHECK(CUDA(cudaMallocHost, &bytes, TRAY_BYTES));
    tray->bytes = bytes;
    return NULL;
}

const struct device_fault *uploader_send(struct uploader *uploader, cudaStream_t queue, void *to, const void *from,
                                         size_t size) {
    for (size_t sent = 0; sent < size;) {
        if (uploader->used == TRAY_BYTES) CHECK(take_next_tray(uploader, queue));
        struct upload_tray *tray = &uploader->trays[uploader->current];
        if (!tray->bytes) CHECK(prepare_tray(tray));
        size_t piece = MIN(size - sent, TRAY_BYTES - uploader->used);
        const void *copy = memcpy(tray->bytes + uploader->used, (const char *)from + sent, piece);
        CHECK(CUDA(cudaMemcpyAsync, (char *)to + sent, copy, piece, cudaMemcpyHostToDevice, queue));
        uploader->used += CEIL_DIV(piece, PIECE_ALIGNMENT) * PIECE_ALIGNMENT;
        sent += piece;
    }
    return NULL;
}
