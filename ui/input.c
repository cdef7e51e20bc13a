#include "ui/input.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

bool input_wait(const struct console *console) {
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    struct pollfd input = {STDIN_FILENO, POLLIN};
    bool ready = !*console->interrupt && ppoll(&input, 1, NULL, &usual) > 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return ready;
}
