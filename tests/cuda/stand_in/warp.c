#include "tests/cuda/stand_in/warp.h"

#include "tests/cuda/stand_in/gpu.h"

#include <cuda_runtime.h>
#include <ucontext.h>

enum { STACK_BYTES = 128 << 10 };

// A caller must assume nothing of these, since other fibers run before they return.
#if __has_attribute(noipa)
#define SWITCHES __attribute__((noipa, no_sanitize("address", "thread")))
#else
#define SWITCHES __attribute__((noinline, no_sanitize("address", "thread")))
#endif

// swapcontext makes a system call, and the sanitizers take longjmp for a jump within one stack. The compiler's own pair
// does neither, so where there is one a context serves only to get onto a new stack. clang has none for aarch64.
#if defined(__x86_64__) || !defined(__clang__)
typedef void *resumption[5];
SWITCHES static void jump(resumption to) { __builtin_longjmp(to, 1); }

SWITCHES static void switch_to(resumption from, resumption to) {
    if (!__builtin_setjmp(from)) jump(to);
}

SWITCHES static void switch_to_new(resumption from, const ucontext_t *context) {
    if (!__builtin_setjmp(from)) REQUIRE(setcontext(context) == 0);
}
#else
typedef ucontext_t resumption[1];
SWITCHES static void switch_to(resumption from, const ucontext_t *to) { REQUIRE(swapcontext(from, to) == 0); }
#define switch_to_new switch_to
#endif

static struct warp_lane {
    resumption resume;
    bool has_started;
    int line; // of the shuffle at which it waits, or 0 once it has finished
    int distance;
    double offered, received;
    char stack[STACK_BYTES];
} lanes[warpSize];

static struct {
    resumption resume;
    void (*work)(const void *context);
    const void *context;
} warp;

SWITCHES static void pause_lane(int line) {
    struct warp_lane *lane = &lanes[threadIdx.x % warpSize];
    lane->line = line;
    switch_to(lane->resume, warp.resume);
}

SWITCHES static void serve(void) {
    for (;;) {
        warp.work(warp.context);
        pause_lane(0);
    }
}

SWITCHES static void start_lane(struct warp_lane *lane) {
    ucontext_t context;
    REQUIRE(getcontext(&context) == 0);
    context.uc_stack = (stack_t){.ss_sp = lane->stack, .ss_size = sizeof lane->stack};
    makecontext(&context, serve, 0);
    lane->has_started = true;
    switch_to_new(warp.resume, &context);
}

SWITCHES static void give_turn(struct warp_lane *lane) {
    if (lane->has_started)
        switch_to(warp.resume, lane->resume);
    else
        start_lane(lane);
}

// The last thread goes first, so that no kernel can rely on their order.
void warp_run(unsigned first_thread, void (*work)(const void *context), const void *context) {
    warp.work = work;
    warp.context = context;
    do {
        for (unsigned i = warpSize; i--;) {
            threadIdx.x = first_thread + i;
            give_turn(&lanes[i]);
        }
        for (int i = 0; i < warpSize; i++) {
            REQUIRE(lanes[i].line == lanes->line); // on a GPU, a hang or an undefined value
            lanes[i].received = lanes[i ^ lanes[i].distance].offered;
        }
    } while (lanes->line);
}

double warp_shuffle_xor(unsigned mask, double value, int distance, int line) {
    REQUIRE(mask == 0xffffffff && distance >= 0 && distance < warpSize);
    struct warp_lane *lane = &lanes[threadIdx.x % warpSize];
    lane->offered = value;
    lane->distance = distance;
    pause_lane(line);
    return lane->received;
}
