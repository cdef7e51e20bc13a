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

struct mode {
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
    struct mode outside, inside;
    struct sigaction earlier[NSIG];
    atomic_bool armed, continued;
    bool lent_stack;
} rescue;

static void switch_to(const struct mode *mode) {
    if (!rescue.armed) return;
    tcsetattr(STDIN_FILENO, TCSANOW, &mode->settings);
    if (write(STDOUT_FILENO, mode->sequence, strlen(mode->sequence)) < 0) return; // the terminal has gone
}

// A fault happens again when this returns, and so reaches the earlier handler with its true cause.
static void on_end(int number, siginfo_t *cause, void *context) {
    (void)context;
    if (mapping_mend_fault(cause)) return;
    switch_to(&rescue.outside);
    sigaction(number, &rescue.earlier[number], NULL);
    bool is_fault = cause->si_code > 0 && cause->si_code != SI_KERNEL;
    if (!is_fault) raise(number);
}

static void on_stop(int number, siginfo_t *cause, void *context) {
    (void)cause, (void)context;
    int saved_errno = errno;
    switch_to(&rescue.outside);
    struct sigaction ours;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigaction(number, &rescue.earlier[number], &ours);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    sigaction(number, &ours, NULL);
    switch_to(&rescue.inside);
    rescue.continued = true;
    errno = saved_errno;
}

// It also cuts short the wait for a key.
static void on_change(int number, siginfo_t *cause, void *context) {
    (void)cause, (void)context;
    if (number == SIGCONT) rescue.continued = true;
}

// A stack that has overflowed has no room for a handler.
static void lend_stack(void) {
    static char spare[SPARE_STACK];
    stack_t present;
    rescue.lent_stack = sigaltstack(NULL, &present) == 0 && present.ss_flags & SS_DISABLE &&
                        sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL) == 0;
}

void rescue_install(void) {
    tcgetattr(STDIN_FILENO, &rescue.outside.settings);
    lend_stack();
    for (const struct watched *each = watched; each < watched + ARRAY_SIZE(watched); each++) {
        struct sigaction ours = {.sa_sigaction = each->handler, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
        sigaction(each->number, NULL, &rescue.earlier[each->number]);
        if (each->always || rescue.earlier[each->number].sa_handler == SIG_DFL) sigaction(each->number, &ours, NULL);
    }
}

void rescue_arm(const char *leave, const char *enter) {
    tcgetattr(STDIN_FILENO, &rescue.inside.settings);
    snprintf(rescue.outside.sequence, LONGEST_SEQUENCE, "%s", leave);
    snprintf(rescue.inside.sequence, LONGEST_SEQUENCE, "%s", enter);
    rescue.armed = true;
}

void rescue_remove(void) {
    rescue.armed = rescue.continued = false;
    for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
        sigaction(watched[i].number, &rescue.earlier[watched[i].number], NULL);
    if (rescue.lent_stack) sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

bool rescue_was_continued(void) { return atomic_exchange(&rescue.continued, false); }
