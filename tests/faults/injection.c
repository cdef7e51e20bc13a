#include "tests/faults/injection.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/uio.h>

static _Atomic enum injected_fault counted;
static atomic_size_t calls;
static size_t doomed;

void injection_start(enum injected_fault kind, size_t victim) {
    calls = 0;
    doomed = victim;
    counted = kind;
}

size_t injection_stop(void) {
    counted = FAULT_NONE;
    return calls;
}

static bool strikes(enum injected_fault kind) {
    if (counted != kind) return false;
    size_t number = ++calls;
    if (number == doomed) errno = kind == FAULT_WRITE ? ENOSPC : ENOMEM;
    return number == doomed;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses): the linker's names
#define WRAP(type, name, parameters) \
    type __real_##name parameters;   \
    type __wrap_##name parameters;   \
    type __wrap_##name parameters

WRAP(bool, memory_limit_admits, (size_t size)) {
    return !strikes(FAULT_ALLOCATION) && __real_memory_limit_admits(size);
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument)) {
    return strikes(FAULT_ALLOCATION) ? ENOMEM : __real_pthread_create(thread, attributes, start, argument);
}

WRAP(ssize_t, writev, (int file, const struct iovec *parts, int count)) {
    return strikes(FAULT_WRITE) ? -1 : __real_writev(file, parts, count);
}

WRAP(int, openat64, (int folder, const char *path, int flags, ...)) {
    if (!(flags & O_CREAT)) return __real_openat64(folder, path, flags);
    va_list rest;
    va_start(rest, flags);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    return strikes(FAULT_WRITE) ? -1 : __real_openat64(folder, path, flags, mode);
}

WRAP(int, mkdir, (const char *path, mode_t mode)) { return strikes(FAULT_WRITE) ? -1 : __real_mkdir(path, mode); }

WRAP(int, mkdirat, (int folder, const char *path, mode_t mode)) {
    return strikes(FAULT_WRITE) ? -1 : __real_mkdirat(folder, path, mode);
}

WRAP(char *, mkdtemp, (char *pattern)) { return strikes(FAULT_WRITE) ? NULL : __real_mkdtemp(pattern); }

WRAP(int, linkat, (int from_folder, const char *from, int to_folder, const char *to, int flags)) {
    return strikes(FAULT_WRITE) ? -1 : __real_linkat(from_folder, from, to_folder, to, flags);
}

WRAP(int, rename, (const char *from, const char *to)) { return strikes(FAULT_WRITE) ? -1 : __real_rename(from, to); }

WRAP(FILE *, fopen64, (const char *path, const char *mode)) {
    return *mode != 'r' && strikes(FAULT_WRITE) ? NULL : __real_fopen64(path, mode);
}

// This is where a stream's last write shows its failure.
WRAP(int, fclose, (FILE * stream)) {
    bool writes = __fwritable(stream);
    int result = __real_fclose(stream);
    return writes && strikes(FAULT_WRITE) ? EOF : result;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
