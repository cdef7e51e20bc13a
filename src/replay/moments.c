#include "src/replay/moments.h"

#include <math.h>

enum { MOST_MOMENTS = 128 };

static uint64_t position_of(const struct moments *moments, size_t index) {
    return run_position(moments->items.items[index].run);
}

static void weigh(struct moments *moments, size_t index) {
    if (index == moments->items.count) return;
    struct run_moment *moment = &moments->items.items[index];
    const struct run_moment *before = index ? moment - 1 : NULL;
    moments->bytes -= moment->bytes;
    moment->bytes = run_weight(moment->run, before ? before->run : NULL) +
                    store_snapshot_weight(session_snapshot_store(moment->snapshot),
                                          before ? session_snapshot_store(before->snapshot) : NULL);
    moments->bytes += moment->bytes;
}

static void drop(struct moments *moments, size_t index) {
    struct run_moment *all = moments->items.items;
    run_free(all[index].run);
    session_snapshot_free(all[index].snapshot);
    moments->bytes -= all[index].bytes;
    memmove(&all[index], &all[index + 1], (--moments->items.count - index) * sizeof *all);
    weigh(moments, index);
}

void moments_forget_after(struct moments *moments, uint64_t run, uint64_t position) {
    while (moments->items.count && moments->run >= run &&
           (moments->run > run || position_of(moments, moments->items.count - 1) > position)) {
        drop(moments, moments->items.count - 1);
    }
}

void moments_free(struct moments *moments) {
    moments_forget_after(moments, 0, 0);
    free(moments->items.items);
    *moments = (struct moments){0};
}

const struct run_moment *moments_find(const struct moments *moments, uint64_t run, uint64_t position) {
    size_t count = moments->run == run ? moments->items.count : 0;
    while (count && position_of(moments, count - 1) > position) count--;
    return count ? &moments->items.items[count - 1] : NULL;
}

// Gaps grow with the root of their distance from `now`: they are short where the user is, and nowhere more than about
// twice the average.
static size_t least_useful(const struct moments *moments, uint64_t now) {
    size_t count = moments->items.count, victim = 0;
    double least_loss = INFINITY;
    for (size_t i = 0; i < count; i++) {
        uint64_t own = position_of(moments, i), previous = i ? position_of(moments, i - 1) : 0;
        if (i + 1 == count && count > 2) break; // how much of the run lies behind the last is not known
        uint64_t next = i + 1 < count ? position_of(moments, i + 1) : own;
        double loss = (double)(next - previous) / sqrt(fabs((double)own - (double)now) + 1e-9);
        if (loss < least_loss) victim = i;
        least_loss = fmin(loss, least_loss);
    }
    return victim;
}

gdbg_status *moments_add(struct moments *moments, const struct session *session, uint64_t number, const struct run *run,
                         uint64_t budget, uint64_t *weight) {
    if (moments->run != number) moments_forget_after(moments, 0, 0);
    moments->run = number;
    TRY(VEC_RESERVE(&moments->items, 1));
    const struct run_moment *previous = moments_find(moments, number, run_position(run));
    if (previous && run_position(previous->run) == run_position(run)) return NULL;
    AUTO(run) copy = NULL;
    struct session_snapshot *snapshot = NULL;
    TRY(run_copy(run, &copy));
    TRY(session_snapshot(session, &snapshot));
    struct run_moment *all = moments->items.items;
    size_t index = previous ? (size_t)(previous - all) + 1 : 0;
    memmove(&all[index + 1], &all[index], (moments->items.count++ - index) * sizeof *all);
    all[index] = (struct run_moment){STEAL(copy), snapshot};
    weigh(moments, index);
    weigh(moments, index + 1);
    *weight = all[index].bytes;
    while (moments->items.count > MOST_MOMENTS || moments->bytes > budget)
        drop(moments, least_useful(moments, run_position(run)));
    return NULL;
}
