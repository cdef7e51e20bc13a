#include "base/mapping.h"

#include "base/memory.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

// The handler walks the list without a lock, so its records are reused and never freed.
struct mapping {
    char *_Atomic data; // NULL while the record is spare
    atomic_size_t size;
    atomic_bool torn;
    struct mapping *next;
};

static struct {
    pthread_mutex_t lock;
    struct mapping *_Atomic first;
    size_t in_use, page_size;
    struct sigaction earlier;
} guard = {PTHREAD_MUTEX_INITIALIZER};

bool mapping_mend_fault(const siginfo_t *cause) {
    if (cause->si_signo != SIGBUS || cause->si_code != BUS_ADRERR) return false;
    for (struct mapping *each = guard.first; each; each = each->next) {
        char *data = each->data;
        size_t size = each->size, offset = (uintptr_t)cause->si_addr - (uintptr_t)data;
        if (!data || offset >= size || data != each->data) continue;
        offset -= offset % guard.page_size;
        each->torn = true;
        return mmap(data + offset, size - offset, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
               MAP_FAILED;
    }
    return false;
}

// A fault that is not ours happens again when this returns, and so reaches the earlier handler with its true cause.
static void on_bus_error(int number, siginfo_t *cause, void *context) {
    (void)context;
    if (mapping_mend_fault(cause)) return;
    sigaction(number, &guard.earlier, NULL);
    if (cause->si_code <= 0) raise(number);
}

static bool is_handler_ours(void) {
    struct sigaction found;
    return sigaction(SIGBUS, NULL, &found) == 0 && found.sa_sigaction == on_bus_error;
}

static gdbg_status *enlist(void *data, size_t size, struct mapping **out) {
    struct mapping *mapping = guard.first;
    while (mapping && mapping->data) mapping = mapping->next;
    if (!mapping) {
        TRY(NEW(mapping, 1));
        mapping->next = guard.first;
        guard.first = mapping;
    }
    if (guard.in_use++ == 0 && !is_handler_ours()) {
        guard.page_size = (size_t)sysconf(_SC_PAGESIZE);
        struct sigaction ours = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK};
        sigaction(SIGBUS, &ours, &guard.earlier);
    }
    mapping->torn = false;
    mapping->size = size;
    mapping->data = data;
    *out = mapping;
    return NULL;
}

static void lock(void) { pthread_mutex_lock(&guard.lock); }
static void unlock(void) { pthread_mutex_unlock(&guard.lock); }

// A child must not inherit the lock from a thread that it does not have.
static void prepare_for_fork(void) { pthread_atfork(lock, unlock, unlock); }

gdbg_status *mapping_new(int descriptor, size_t size, struct mapping **out) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_fork);
    char *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED) return status_errno(errno, "cannot map it");
    lock();
    gdbg_status *status = enlist(data, size, out);
    unlock();
    if (status) munmap(data, size);
    return status;
}

void mapping_free(struct mapping *mapping) {
    if (!mapping) return;
    size_t size = mapping->size;
    lock();
    char *data = atomic_exchange(&mapping->data, NULL);
    if (--guard.in_use == 0 && is_handler_ours()) sigaction(SIGBUS, &guard.earlier, NULL);
    unlock();
    munmap(data, size);
}

const char *mapping_data(const struct mapping *mapping) { return mapping->data; }

bool mapping_is_torn(const struct mapping *mapping) { return mapping->torn; }
