#include "src/watch/profile.h"

#include "base/clock.h"
#include "runtime/device/device.h"

// The time since the last event belongs to one timing: as its own work while it is running, and else as overhead.
static double charge(struct profile *profile) {
    double now = clock_seconds() - profile->began;
    if (profile->latest) {
        struct timing *timing = &profile->timings.items[profile->latest - 1];
        timing->exec_time += now - profile->latest_end;
        if (timing->span == 0) timing->op_time += now - profile->latest_end;
    }
    return now;
}

// The clock restarts here, so that the profiler's own work is charged to no one.
static void charge_next_to(struct profile *profile, size_t index) {
    profile->latest = index + 1;
    profile->latest_end = clock_seconds() - profile->began;
}

static gdbg_status *start_timing(void *context, const struct event *event) {
    struct profile *profile = context;
    double now = charge(profile);
    TRY(VEC_PUSH(&profile->timings, (struct timing){event->node, event->thread, run_iteration(event->run), now}));
    TRY(VEC_PUSH(&profile->open, profile->timings.count - 1));
    charge_next_to(profile, profile->timings.count - 1);
    return NULL;
}

static gdbg_status *end_timing(void *context, const struct event *event) {
    struct profile *profile = context;
    struct device *device = run_device(event->run);
    if (device) TRY(device_wait(device));
    double now = charge(profile);
    for (size_t i = profile->open.count; i-- > 0;) {
        size_t index = profile->open.items[i];
        struct timing *timing = &profile->timings.items[index];
        if (timing->node != event->node || timing->thread != event->thread) continue;
        memmove(&profile->open.items[i], &profile->open.items[i + 1], (--profile->open.count - i) * sizeof index);
        timing->span = MAX(now - timing->start, 1e-9);
        for (int slot = 0; slot < event->node->output_count; slot++) {
            const gdbg_tensor *output = event->outputs[slot];
            if (output && dtype_kind(output->dtype) != KIND_OPAQUE) timing->output_bytes += tensor_size(output);
        }
        charge_next_to(profile, index);
        break;
    }
    return NULL;
}

gdbg_status *profile_restart(struct profile **profile) {
    profile_free(*profile);
    return NEW(*profile, 1);
}

void profile_listen(struct profile *profile, uint64_t run, struct listeners *listeners) {
    profile->run = run;
    profile->complete = false;
    profile->timings.count = profile->open.count = profile->latest = 0;
    profile->began = clock_seconds();
    listeners_add(listeners, (struct listener){WATCH_BEFORE | WATCH_AFTER, NULL, start_timing, end_timing, profile,
                                               .in_place = true});
}

void profile_free(struct profile *profile) {
    if (!profile) return;
    free(profile->timings.items);
    free(profile->open.items);
    free(profile);
}
