#include "ui/readline/input.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

bool input_wait(const struct console *console) {
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    struct pollfd input = {STDIN_FILENO, POLLIN};
    const struct timespec moment = {.tv_nsec = 50000000};
    int ready = 0;
    while (!ready && !*console->interrupt) ready = ppoll(&input, 1, console->among_threads ? &moment : NULL, &usual);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return ready > 0;
}
