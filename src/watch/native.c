#include "src/watch/native.h"

#include "base/file.h"
#include "runtime/kernels/registry.h"

#include <inttypes.h>
#include <signal.h>

bool native_debugger_attached(void) {
    static const char untraced[] = "TracerPid:\t0\n";
    AUTO(mapped_file) file = NULL;
    if (!status_ok(mapped_file_open("/proc/self/status", &file))) return false;
    return memmem(file->bytes.data, file->bytes.size, untraced, strlen(untraced)) == NULL;
}

static void point_at_kernel(const struct session *session, const struct node *node, const struct notifier *notifier) {
    const struct kernel_def *kernel = kernel_choose(session_registry(session), node).def;
    if (kernel) {
        notify(notifier, "%s (%s) is next. To enter its kernel: `tbreak *0x%" PRIxPTR "`, `continue`, `next`",
               node->name, node->op->name, (uintptr_t)kernel->compute);
    } else {
        notify(notifier, "%s (%s) is next. It has no kernel: the executor handles it, in runtime/exec.", node->name,
               node->op->name);
    }
}

static volatile sig_atomic_t trap_came_back;

static void note_trap(int number) { trap_came_back = number; }

// A debugger keeps the signal to itself. Any other tracer, such as strace, passes it on, and that must not be fatal.
bool native_trap(const struct session *session, const struct node *node, const struct notifier *notifier) {
    if (!native_debugger_attached()) return false;
    point_at_kernel(session, node, notifier);
    struct sigaction previous;
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = note_trap}, &previous);
    trap_came_back = 0;
#ifdef __x86_64__
    __asm__ volatile("int3" ::: "memory"); // stops here, and not three frames down in the C library
#else
    raise(SIGTRAP);
#endif
    sigaction(SIGTRAP, &previous, NULL);
    return !trap_came_back;
}
