#include "runtime/threads/thread.h"

#include <signal.h>

gdbg_status *thread_start(pthread_t *thread, const char *name, void *(*main)(void *), void *argument) {
    sigset_t all, previous;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); // which a mapped file that shrinks raises in the thread that reads it
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = pthread_create(thread, NULL, main, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error) return status_errno(error, "cannot start the thread %s", name);
    pthread_setname_np(*thread, name);
    return NULL;
}
