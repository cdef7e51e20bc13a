#include "src/debugger/native.h"

#include "base/file.h"

#include <signal.h>

bool native_debugger_attached(void) {
    static const char untraced[] = "TracerPid:\t0\n";
    AUTO(mapped_file) file = NULL;
    if (!status_ok(mapped_file_open("/proc/self/status", &file))) return false;
    return memmem(file->bytes.data, file->bytes.size, untraced, strlen(untraced)) == NULL;
}

bool native_trap(const struct node *node) {
    (void)node;
    if (!native_debugger_attached()) return false;
    raise(SIGTRAP);
    return true;
}
