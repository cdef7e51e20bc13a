#include "base/status.h"

#include "base/memory.h"
#include "base/memory_limit.h"
#include "base/text.h"

#include <errno.h>

static gdbg_status no_memory = {GDBG_RESOURCE_EXHAUSTED, "out of memory", {0}};

gdbg_status *status_out_of_memory(void) {
    uint64_t limit = memory_limit_take_refusal();
    if (!limit) return &no_memory;
    return status_format(GDBG_RESOURCE_EXHAUSTED, "out of memory, with a --memory-limit of %.0fM",
                         (double)limit / (1 << 20));
}

static gdbg_status *status_from_text(gdbg_code code, struct text *message) {
    gdbg_status *status = message->failed ? NULL : memory_zeroed(1, sizeof *status);
    if (!status) return &no_memory;
    status->code = code;
    status->message = STEAL(message->data);
    return status;
}

gdbg_status *status_format(gdbg_code code, const char *format, ...) {
    SCOPED(text) message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    return status_from_text(code, &message);
}

static gdbg_code code_of_errno(int error) {
    switch (error) {
    case ENOENT: return GDBG_NOT_FOUND;
    case EEXIST: return GDBG_ALREADY_EXISTS;
    case EACCES:
    case EPERM:
    case EROFS: return GDBG_PERMISSION_DENIED;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case ENOMEM:
    case EMFILE: return GDBG_RESOURCE_EXHAUSTED;
    case EISDIR:
    case ENOTDIR:
    case ENOTEMPTY: return GDBG_FAILED_PRECONDITION;
    case ENAMETOOLONG:
    case EINVAL: return GDBG_INVALID_ARGUMENT;
    default: return GDBG_UNKNOWN;
    }
}

gdbg_status *status_format_errno(int error, const char *format, ...) {
    SCOPED(text) message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    char words[128];
    text_printf(&message, ": %s", strerror_r(error, words, sizeof words));
    return status_from_text(code_of_errno(error), &message);
}

static gdbg_status *reword(gdbg_status *status, struct text *message) {
    if (status == &no_memory || message->failed) return status;
    free((char *)status->message);
    status->message = STEAL(message->data);
    return status;
}

gdbg_status *status_extend(gdbg_status *status, const char *format, ...) {
    SCOPED(text) message = {0};
    text_add(&message, status->message);
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    return reword(status, &message);
}

gdbg_status *status_prepend(gdbg_status *status, const char *format, ...) {
    SCOPED(text) message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    text_printf(&message, ": %s", status->message);
    return reword(status, &message);
}

gdbg_status *status_detail(gdbg_status *status, enum status_detail detail, const char *value) {
    if (status && status != &no_memory && value && !status->details[detail]) {
        status->details[detail] = memory_string(bytes_of(value));
    }
    return status;
}

gdbg_status *status_copy(const gdbg_status *status) {
    gdbg_status *copy = status_new(status->code, "%s", status->message);
    for (int i = 0; i < STATUS_DETAIL_COUNT; i++) status_detail(copy, (enum status_detail)i, status->details[i]);
    return copy;
}

void status_free(gdbg_status *status) {
    if (!status || status == &no_memory) return;
    for (int i = 0; i < STATUS_DETAIL_COUNT; i++) free(status->details[i]);
    free((char *)status->message);
    free(status);
}

const char *status_code_name(gdbg_code code) {
    static const char *const names[] = {
        "OK",       "Cancelled",     "Unknown",          "InvalidArgument",   "DeadlineExceeded",
        "NotFound", "AlreadyExists", "PermissionDenied", "ResourceExhausted", "FailedPrecondition",
        "Aborted",  "OutOfRange",    "Unimplemented",    "Internal",          "Unavailable",
        "DataLoss",
    };
    if (code == GDBG_DEADLOCK) return "Deadlock";
    return (size_t)code < ARRAY_SIZE(names) ? names[code] : "Unknown";
}
