// Copies to a GPU that neither wait for its queue nor keep hold of their source. cudaMemcpyAsync may read its source at
// any time until the stream gets there, so it is given a copy, in a ring of pinned trays. The host waits only when it
// comes round to a tray that has not gone up yet.
#pragma once

#include "runtime/cuda/fault.h"

enum { TRAY_COUNT = 4, TRAY_BYTES = 4 << 20 };

// All zeros to begin with.
struct uploader {
    struct upload_tray {
        char *bytes;         // NULL until it is first needed
        cudaEvent_t emptied; // recorded when it was last left
    } trays[TRAY_COUNT];
    size_t current, used;
};

MUST_USE const struct device_fault *uploader_send(struct uploader *uploader, cudaStream_t queue, void *to,
                                                  const void *from, size_t size);
