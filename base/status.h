// Errors as values. NULL is success; whoever receives a status returns it or frees it.
#pragma once

#include "base/compiler.h"

// TensorFlow's codes, with its numbers, and one of ours.
typedef enum gdbg_code {
    GDBG_OK = 0,
    GDBG_CANCELLED = 1,
    GDBG_UNKNOWN = 2,
    GDBG_INVALID_ARGUMENT = 3,
    GDBG_DEADLINE_EXCEEDED = 4,
    GDBG_NOT_FOUND = 5,
    GDBG_ALREADY_EXISTS = 6,
    GDBG_PERMISSION_DENIED = 7,
    GDBG_RESOURCE_EXHAUSTED = 8,
    GDBG_FAILED_PRECONDITION = 9,
    GDBG_ABORTED = 10,
    GDBG_OUT_OF_RANGE = 11,
    GDBG_UNIMPLEMENTED = 12,
    GDBG_INTERNAL = 13,
    GDBG_UNAVAILABLE = 14,
    GDBG_DATA_LOSS = 15,
    GDBG_DEADLOCK = 100,
} gdbg_code;

// What an error can say beyond its message.
enum status_detail {
    STATUS_NODE,        // where it happened; the executor fills this in, kernels never do
    STATUS_FUNCTION,    // the function that holds that node
    STATUS_ORIGIN,      // the node where the mistake lies, if that is another one
    STATUS_QUEUE,       // the queue that was waited on
    STATUS_THREAD,      // the queue runner that failed
    STATUS_SUGGESTIONS, // of a name that was not found: near ones, best first, one a line; may be empty
    STATUS_DETAIL_COUNT,
};

typedef struct gdbg_status {
    gdbg_code code;
    const char *message;
    char *details[STATUS_DETAIL_COUNT]; // NULL where unknown
} gdbg_status;

#define TRY(call)                        \
    do {                                 \
        gdbg_status *try_ = (call);      \
        if (UNLIKELY(try_)) return try_; \
    } while (0)

// The constructors never return NULL: when memory runs out they return a static status. They are macros so that the
// static analyser knows it too.
#define status_new(code, ...) status_certain(status_format(code, __VA_ARGS__))
#define status_no_memory() status_certain(status_out_of_memory())
// Appends ": " and the system's words for `error`, an errno value, and picks the code that suits it.
#define status_errno(error, ...) status_certain(status_format_errno(error, __VA_ARGS__))
#define INVALID(...) status_new(GDBG_INVALID_ARGUMENT, __VA_ARGS__)

// Puts context and ": " before the message. NULL passes through, so `TRY(status_prefix(call(), "%s", path))` works.
#define status_prefix(status, ...)                                                 \
    __extension__({                                                                \
        gdbg_status *prefixed_ = (status);                                         \
        prefixed_ ? status_certain(status_prepend(prefixed_, __VA_ARGS__)) : NULL; \
    })

// Adds to the end of the message of a status that is not NULL, and returns it.
#define status_append(status, ...) status_certain(status_extend(status, __VA_ARGS__))

// Records a detail unless it is known already or `value` is NULL. Returns `status`.
gdbg_status *status_detail(gdbg_status *status, enum status_detail detail, const char *value);

MUST_USE gdbg_status *status_copy(const gdbg_status *status);

void status_free(gdbg_status *status);
DEFINE_AUTO(gdbg_status, status_free)

// Whether a call succeeded, for callers with no use for the reason.
static inline bool status_ok(gdbg_status *status) {
    if (status) status_free(status);
    return !status;
}

// "InvalidArgument", as TensorFlow spells it.
const char *status_code_name(gdbg_code code);

PRINTF_LIKE(2) __attribute__((cold)) gdbg_status *status_format(gdbg_code code, const char *format, ...);
PRINTF_LIKE(2) __attribute__((cold)) gdbg_status *status_format_errno(int error, const char *format, ...);
PRINTF_LIKE(2) gdbg_status *status_prepend(gdbg_status *status, const char *format, ...);
PRINTF_LIKE(2) gdbg_status *status_extend(gdbg_status *status, const char *format, ...);
gdbg_status *status_out_of_memory(void);

static inline MUST_USE gdbg_status *status_certain(gdbg_status *status) {
    if (!status) __builtin_unreachable();
    return status;
}
