#include "src/debugger/timeline.h"

#include "runtime/state/variable.h"
#include "src/debugger/clock.h"

// A held snapshot makes the next run copy each variable that it changes. Snapshots are spaced so that this takes about
// a fiftieth of the time.
#define COPIED_BYTES_PER_SECOND 4e9
#define SECONDS_PER_SNAPSHOT 20e-6
enum { RUN_TIME_PER_SNAPSHOT_TIME = 50, MOST_CHECKPOINTS = 128 };

static void drop_checkpoint(struct timeline *timeline, size_t index) {
    struct checkpoint *all = timeline->checkpoints.items;
    session_snapshot_free(all[index].snapshot);
    // What it shared with the next one is still held.
    if (index + 1 < timeline->checkpoints.count) all[index + 1].bytes = MAX(all[index + 1].bytes, all[index].bytes);
    memmove(&all[index], &all[index + 1], (--timeline->checkpoints.count - index) * sizeof *all);
}

static void drop_edit(struct timeline *timeline, size_t index) {
    struct edit *all = timeline->edits.items;
    tensor_release(all[index].value);
    memmove(&all[index], &all[index + 1], (--timeline->edits.count - index) * sizeof *all);
}

static void forget_snapshots_after(struct timeline *timeline, uint64_t run) {
    while (timeline->checkpoints.count && timeline->checkpoints.items[timeline->checkpoints.count - 1].run > run) {
        drop_checkpoint(timeline, timeline->checkpoints.count - 1);
    }
}

static void forget_edits_after(struct timeline *timeline, uint64_t run) {
    for (size_t i = timeline->edits.count; i-- > 0;) {
        if (timeline->edits.items[i].at.run > run) drop_edit(timeline, i);
    }
}

void timeline_free(struct timeline *timeline) {
    forget_snapshots_after(timeline, 0);
    forget_edits_after(timeline, 0);
    for (size_t i = 0; i < timeline->epochs.count; i++) job_free(timeline->epochs.items[i].job);
    free(timeline->epochs.items);
    free(timeline->checkpoints.items);
    free(timeline->edits.items);
    *timeline = (struct timeline){0};
}

// Jobs and edits

struct job *timeline_job(const struct timeline *timeline, uint64_t run) {
    size_t index = timeline->epochs.count - 1;
    while (index > 0 && timeline->epochs.items[index].first_run > run) index--;
    return timeline->epochs.items[index].job;
}

// There must be room for one more epoch.
static void begin_epoch(struct timeline *timeline, struct epoch epoch) {
    while (timeline->epochs.count && timeline->epochs.items[timeline->epochs.count - 1].first_run >= epoch.first_run) {
        job_free(timeline->epochs.items[--timeline->epochs.count].job);
    }
    timeline->epochs.items[timeline->epochs.count++] = epoch;
    forget_snapshots_after(timeline, epoch.first_run);
    forget_edits_after(timeline, epoch.first_run - 1);
}

gdbg_status *timeline_set_job(struct timeline *timeline, uint64_t first_run, struct job *job) {
    AUTO(job) owned = job;
    TRY(VEC_RESERVE(&timeline->epochs, 1));
    begin_epoch(timeline, (struct epoch){first_run, STEAL(owned)});
    return NULL;
}

gdbg_status *timeline_add_edit(struct timeline *timeline, struct edit edit) {
    edit.serial = timeline->edits_made;
    TRY(VEC_PUSH(&timeline->edits, edit));
    timeline->edits_made++;
    tensor_retain(edit.value);
    forget_snapshots_after(timeline, edit.at.run);
    forget_edits_after(timeline, edit.at.run);
    return NULL;
}

void timeline_uncut(struct timeline *timeline, uint64_t run) {
    for (size_t i = 0; i < timeline->edits.count; i++) {
        if (timeline->edits.items[i].kind != EDIT_CUT || timeline->edits.items[i].at.run != run) continue;
        drop_edit(timeline, i);
        forget_snapshots_after(timeline, run);
        forget_edits_after(timeline, run);
        return;
    }
}

void timeline_undo(struct timeline *timeline, uint64_t count, uint64_t run) {
    for (size_t i = timeline->edits.count; i-- > 0;) {
        if (timeline->edits.items[i].serial < count) continue;
        forget_snapshots_after(timeline, timeline->edits.items[i].at.run);
        drop_edit(timeline, i);
    }
    struct epoch newest = timeline->epochs.items[timeline->epochs.count - 1];
    if (newest.first_run <= run) return;
    timeline->epochs.count--;
    begin_epoch(timeline, (struct epoch){run, newest.job});
}

// Snapshots

// What the store holds now that `previous` does not.
static uint64_t bytes_since(const struct store *store, const struct checkpoint *previous) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < store_slot_count(store); i++) {
        const struct object *object = store_peek(store, store_id_at(store, i));
        bytes += sizeof object;
        if (!object || (previous && store_snapshot_peek(session_snapshot_store(previous->snapshot), i) == object))
            continue;
        bytes += object->type->size + (object->type->weigh ? object->type->weigh(object) : 0);
    }
    return bytes;
}

// Drops the snapshots whose loss leaves the smallest gaps for their age, so that they thin out into the past. The first
// always stays, as the way back to anywhere.
static void thin_out(struct timeline *timeline, uint64_t now) {
    for (;;) {
        const struct checkpoint *all = timeline->checkpoints.items;
        size_t count = timeline->checkpoints.count, victim = 0;
        uint64_t bytes = 0;
        double least_loss = 0;
        for (size_t i = 1; i < count; i++) {
            bytes += all[i].bytes;
            uint64_t next = i + 1 < count ? all[i + 1].run : MAX(now, all[i].run);
            double loss =
                (double)(next - all[i - 1].run) / ((double)(MAX(now, all[i].run) - MIN(now, all[i].run)) + 1e-9);
            if (!victim || loss < least_loss) {
                victim = i;
                least_loss = loss;
            }
        }
        if (!victim || (count <= MOST_CHECKPOINTS && bytes <= timeline->budget)) return;
        drop_checkpoint(timeline, victim);
    }
}

const struct checkpoint *timeline_checkpoint_for(const struct timeline *timeline, uint64_t run) {
    size_t count = timeline->checkpoints.count;
    while (count && timeline->checkpoints.items[count - 1].run > run) count--;
    return count ? &timeline->checkpoints.items[count - 1] : NULL;
}

gdbg_status *timeline_before_run(struct timeline *timeline, uint64_t run, bool wanted) {
    if (timeline->forgets) return NULL;
    double now = clock_seconds();
    if (timeline->checkpoints.count && !wanted && now < timeline->due) return NULL;
    TRY(VEC_RESERVE(&timeline->checkpoints, 1));
    const struct checkpoint *previous = timeline_checkpoint_for(timeline, run);
    if (previous && previous->run == run) return NULL;

    struct checkpoint added = {run, .bytes = bytes_since(session_env(timeline->session)->store, previous)};
    double cost = SECONDS_PER_SNAPSHOT + (double)added.bytes / COPIED_BYTES_PER_SECOND;
    timeline->due = now + RUN_TIME_PER_SNAPSHOT_TIME * cost;
    if (previous && added.bytes > timeline->budget) return NULL;
    TRY(session_snapshot(timeline->session, &added.snapshot));
    struct checkpoint *all = timeline->checkpoints.items;
    size_t index = previous ? (size_t)(previous - all) + 1 : 0;
    memmove(&all[index + 1], &all[index], (timeline->checkpoints.count++ - index) * sizeof *all);
    all[index] = added;
    thin_out(timeline, run);
    return NULL;
}
