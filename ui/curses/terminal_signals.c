#include "ui/curses/terminal_signals.h"

#include "base/mapping.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

enum { LONGEST_SEQUENCE = 256, SPARE_STACK = 1 << 16 };

struct terminal_mode {
    struct termios settings;
    char sequence[LONGEST_SEQUENCE];
};

static void on_end(int number, siginfo_t *cause, void *context);
static void on_stop(int number, siginfo_t *cause, void *context);
static void on_change(int number, siginfo_t *cause, void *context);

static const struct watched {
    int number;
    bool always; // and not only in place of the default action
    void (*handler)(int number, siginfo_t *cause, void *context);
} watched[] = {
    {SIGSEGV, true, on_end}, {SIGBUS, true, on_end},    {SIGILL, true, on_end},     {SIGFPE, true, on_end},
    {SIGABRT, true, on_end}, {SIGQUIT, false, on_end},  {SIGINT, false, on_end},    {SIGTERM, false, on_end},
    {SIGHUP, false, on_end}, {SIGTSTP, false, on_stop}, {SIGCONT, true, on_change}, {SIGWINCH, true, on_change},
};

// Handlers take no context.
static struct {
    struct terminal_mode outside, inside;
    struct sigaction earlier[NSIG];
    atomic_bool armed, continued;
    bool lent_stack;
} on_signal;

static void switch_to(const struct terminal_mode *mode) {
    if (!on_signal.armed) return;
    tcsetattr(STDIN_FILENO, TCSANOW, &mode->settings);
    if (write(STDOUT_FILENO, mode->sequence, strlen(mode->sequence)) < 0) return; // the terminal has gone
}

// A fault happens again when this returns, and so reaches the earlier handler with its true cause.
static void on_end(int number, siginfo_t *cause, void *context) {
    (void)context;
    if (mapping_mend_fault(cause)) return;
    switch_to(&on_signal.outside);
    sigaction(number, &on_signal.earlier[number], NULL);
    bool is_fault = cause->si_code > 0 && cause->si_code != SI_KERNEL;
    if (!is_fault) raise(number);
}

static void on_stop(int number, siginfo_t *cause, void *context) {
    (void)cause, (void)context;
    int saved_errno = errno;
    switch_to(&on_signal.outside);
    struct sigaction ours;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigaction(number, &on_signal.earlier[number], &ours);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    sigaction(number, &ours, NULL);
    switch_to(&on_signal.inside);
    on_signal.continued = true;
    errno = saved_errno;
}

// It also cuts short the wait for a key.
static void on_change(int number, siginfo_t *cause, void *context) {
    (void)cause, (void)context;
    if (number == SIGCONT) on_signal.continued = true;
}

// A stack that has overflowed has no room for a handler.
static void lend_stack(void) {
    static char spare[SPARE_STACK];
    stack_t present;
    on_signal.lent_stack = sigaltstack(NULL, &present) == 0 && present.ss_flags & SS_DISABLE &&
                           sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL) == 0;
}

void terminal_signals_install(void) {
    tcgetattr(STDIN_FILENO, &on_signal.outside.settings);
    lend_stack();
    for (const struct watched *each = watched; each < watched + ARRAY_SIZE(watched); each++) {
        struct sigaction ours = {.sa_sigaction = each->handler, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
        sigaction(each->number, NULL, &on_signal.earlier[each->number]);
        if (each->always || on_signal.earlier[each->number].sa_handler == SIG_DFL) sigaction(each->number, &ours, NULL);
    }
}

void terminal_signals_arm(const char *leave, const char *enter) {
    tcgetattr(STDIN_FILENO, &on_signal.inside.settings);
    snprintf(on_signal.outside.sequence, LONGEST_SEQUENCE, "%s", leave);
    snprintf(on_signal.inside.sequence, LONGEST_SEQUENCE, "%s", enter);
    on_signal.armed = true;
}

void terminal_signals_remove(void) {
    on_signal.armed = on_signal.continued = false;
    for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
        sigaction(watched[i].number, &on_signal.earlier[watched[i].number], NULL);
    if (on_signal.lent_stack) sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

bool terminal_signals_was_continued(void) { return atomic_exchange(&on_signal.continued, false); }
