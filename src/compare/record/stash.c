#include "src/compare/record/stash.h"

#include "base/interrupt.h"
#include "base/memory_limit.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    SHARE_OF_ROOM = 8, // there are two sides, and the runs themselves need the most
    TINY = 256,        // bytes that are not worth a system call
    STEP = 16 << 20,   // between two looks at Ctrl-C
};

void stash_free(struct stash *stash) {
    for (size_t i = 0; i < stash->held.count; i++) tensor_release(stash->held.items[i]);
    free(stash->held.items);
    if (stash->has_file) close(stash->file);
    *stash = (struct stash){0};
}

static const char *temporary_folder(void) {
    const char *folder = secure_getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

static gdbg_status *file_error(int code) {
    return status_errno(code, "the tensors to compare do not fit in memory, nor in a file in %s (set by TMPDIR)",
                        temporary_folder());
}

static gdbg_status *open_file(struct stash *stash) {
    SCOPED(text) path = {0};
    text_printf(&path, "%s/gdbg_XXXXXX", temporary_folder());
    TRY(text_status(&path));
    stash->file = mkostemp(path.data, O_CLOEXEC);
    if (stash->file < 0) return file_error(errno);
    stash->has_file = true;
    unlink(path.data);
    return NULL;
}

static gdbg_status *transfer(const struct stash *stash, gdbg_tensor *tensor, uint64_t offset, bool writes) {
    for (size_t done = 0, size = tensor_size(tensor); done < size;) {
        TRY(interrupt_check());
        char *part = (char *)tensor->data + done;
        size_t step = MIN(size - done, STEP);
        off_t at = (off_t)(offset + done);
        ssize_t moved = writes ? pwrite(stash->file, part, step, at) : pread(stash->file, part, step, at);
        if (moved < 0 && errno == EINTR) continue;
        if (moved <= 0) return file_error(moved ? errno : EIO);
        done += (size_t)moved;
    }
    return NULL;
}

gdbg_status *stash_put(struct stash *stash, gdbg_tensor *tensor, bool is_shared, struct stashed *out) {
    if (!stash->has_measured) stash->room = memory_limit_room() / SHARE_OF_ROOM;
    stash->has_measured = true;
    size_t cost = is_shared ? 0 : tensor_size(tensor);
    if (cost <= MAX(stash->room, TINY) || !dtype_is_numeric(tensor->dtype)) {
        TRY(VEC_PUSH(&stash->held, tensor));
        stash->room -= MIN(cost, stash->room);
        *out = (struct stashed){tensor_retain(tensor)};
        return NULL;
    }
    if (!stash->has_file) TRY(open_file(stash));
    TRY(transfer(stash, tensor, stash->file_size, true));
    *out = (struct stashed){.offset = stash->file_size};
    stash->file_size += cost;
    return NULL;
}

gdbg_status *stash_get(const struct stash *stash, struct stashed place, enum dtype dtype, const struct shape *shape,
                       gdbg_tensor **out) {
    AUTO(gdbg_tensor) tensor = tensor_retain(place.held);
    if (!tensor) {
        TRY(tensor_new(dtype, shape, &tensor));
        TRY(transfer(stash, tensor, place.offset, false));
    }
    *out = STEAL(tensor);
    return NULL;
}
