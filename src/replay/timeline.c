#include "src/replay/timeline.h"

#include "base/clock.h"
#include "runtime/state/variable.h"

// A held snapshot makes the next run copy each variable that it changes. Snapshots are spaced so that this takes about
// a fiftieth of the time.
#define COPIED_BYTES_PER_SECOND 4e9
#define SECONDS_PER_SNAPSHOT 20e-6
#define SECONDS_OF_A_SHORT_RUN 0.01 // which is as well replayed from its start
enum { RUN_TIME_PER_SNAPSHOT_TIME = 50, MOST_CHECKPOINTS = 128 };

static void drop_checkpoint(struct timeline *timeline, size_t index) {
    struct timeline_snapshot *all = timeline->checkpoints.items;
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

static void forget_checkpoints_after(struct timeline *timeline, uint64_t run) {
    while (timeline->checkpoints.count && timeline->checkpoints.items[timeline->checkpoints.count - 1].run > run) {
        drop_checkpoint(timeline, timeline->checkpoints.count - 1);
    }
}

// After the start of that run, that is.
static void forget_snapshots_after(struct timeline *timeline, uint64_t run) {
    moments_forget_after(&timeline->moments, run, 0);
    forget_checkpoints_after(timeline, run);
}

static void forget_edits_after(struct timeline *timeline, uint64_t run) {
    for (size_t i = timeline->edits.count; i-- > 0;) {
        if (timeline->edits.items[i].at.run > run) drop_edit(timeline, i);
    }
}

static bool has_job(const epoch_list *epochs, const struct job *job) {
    for (size_t i = 0; i < epochs->count; i++) {
        if (epochs->items[i].job == job) return true;
    }
    return false;
}

static void forget_jobs_from(struct timeline *timeline, uint64_t run) {
    epoch_list *epochs = &timeline->epochs;
    while (epochs->count && epochs->items[epochs->count - 1].first_run >= run) {
        struct job *job = epochs->items[--epochs->count].job;
        if (!has_job(&timeline->savepoint.epochs, job)) job_free(job);
    }
}

void timeline_free(struct timeline *timeline) {
    moments_free(&timeline->moments);
    timeline_drop_savepoint(timeline);
    forget_snapshots_after(timeline, 0);
    while (timeline->edits.count) drop_edit(timeline, timeline->edits.count - 1);
    forget_jobs_from(timeline, 0);
    free(timeline->epochs.items);
    free(timeline->checkpoints.items);
    free(timeline->edits.items);
    *timeline = (struct timeline){0};
}

// The savepoint

void timeline_set_savepoint(struct timeline *timeline) { timeline->savepoint.set = true; }

void timeline_drop_savepoint(struct timeline *timeline) {
    struct savepoint *saved = &timeline->savepoint;
    for (size_t i = 0; i < saved->epochs.count; i++) {
        if (!has_job(&timeline->epochs, saved->epochs.items[i].job)) job_free(saved->epochs.items[i].job);
    }
    for (size_t i = 0; i < saved->edits.count; i++) tensor_release(saved->edits.items[i].value);
    free(saved->epochs.items);
    free(saved->edits.items);
    *saved = (struct savepoint){0};
}

static gdbg_status *prepare_to_change(struct timeline *timeline, uint64_t run) {
    struct savepoint *saved = &timeline->savepoint;
    if (!saved->set) return NULL;
    if (!saved->first_changed_run) {
        TRY(VEC_RESERVE(&saved->epochs, timeline->epochs.count + 1)); // one more, so that an undo cannot fail
        TRY(VEC_RESERVE(&saved->edits, timeline->edits.count));
        for (size_t i = 0; i < timeline->epochs.count; i++)
            saved->epochs.items[saved->epochs.count++] = timeline->epochs.items[i];
        for (size_t i = 0; i < timeline->edits.count; i++) {
            saved->edits.items[saved->edits.count++] = timeline->edits.items[i];
            tensor_retain(timeline->edits.items[i].value);
        }
    }
    if (!saved->first_changed_run || run < saved->first_changed_run) saved->first_changed_run = run;
    return NULL;
}

// There must be room for one more epoch.
static void begin_epoch(struct timeline *timeline, struct epoch epoch) {
    forget_snapshots_after(timeline, epoch.first_run); // first, since a moment needs its job's plan
    forget_jobs_from(timeline, epoch.first_run);
    timeline->epochs.items[timeline->epochs.count++] = epoch;
    forget_edits_after(timeline, epoch.first_run - 1);
}

void timeline_undo(struct timeline *timeline, uint64_t run) {
    struct savepoint saved = timeline->savepoint;
    struct job *newest = timeline->epochs.items[timeline->epochs.count - 1].job;
    if (saved.first_changed_run) {
        forget_snapshots_after(timeline, saved.first_changed_run);
        timeline->savepoint.epochs = timeline->epochs;
        timeline->savepoint.edits = timeline->edits;
        timeline->epochs = saved.epochs;
        timeline->edits = saved.edits;
    }
    if (!has_job(&timeline->epochs, newest)) begin_epoch(timeline, (struct epoch){run, newest});
    timeline_drop_savepoint(timeline);
}

// Jobs and edits

struct job *timeline_whole_job(const struct timeline *timeline, uint64_t run) {
    size_t index = timeline->epochs.count - 1;
    while (index > 0 && timeline->epochs.items[index].first_run > run) index--;
    return timeline->epochs.items[index].job;
}

struct job *timeline_job(const struct timeline *timeline, uint64_t run) {
    return job_of_run(timeline_whole_job(timeline, run), run);
}

gdbg_status *timeline_set_job(struct timeline *timeline, uint64_t first_run, struct job *job) {
    AUTO(job) owned = job;
    TRY(VEC_RESERVE(&timeline->epochs, 1));
    TRY(prepare_to_change(timeline, first_run));
    begin_epoch(timeline, (struct epoch){first_run, STEAL(owned)});
    return NULL;
}

static void forget_after_mark(struct timeline *timeline, uint64_t run, uint64_t position) {
    moments_forget_after(&timeline->moments, run, position);
    forget_checkpoints_after(timeline, run);
    forget_edits_after(timeline, run);
}

gdbg_status *timeline_add_edit(struct timeline *timeline, struct edit edit) {
    TRY(prepare_to_change(timeline, edit.at.run));
    TRY(VEC_PUSH(&timeline->edits, edit));
    timeline->edits_made++;
    tensor_retain(edit.value);
    forget_after_mark(timeline, edit.at.run, edit.any_path ? 0 : edit.at.position);
    return NULL;
}

gdbg_status *timeline_uncut(struct timeline *timeline, uint64_t run) {
    for (size_t i = 0; i < timeline->edits.count; i++) {
        if (timeline->edits.items[i].kind != EDIT_CUT || timeline->edits.items[i].at.run != run) continue;
        TRY(prepare_to_change(timeline, run));
        uint64_t position = timeline->edits.items[i].at.position;
        drop_edit(timeline, i);
        forget_after_mark(timeline, run, position);
        break;
    }
    return NULL;
}

void timeline_forget_after(struct timeline *timeline, uint64_t run) { forget_after_mark(timeline, run, 0); }

void timeline_forget_before(struct timeline *timeline, uint64_t run) {
    if (timeline->moments.run < run) moments_forget_after(&timeline->moments, 0, 0);
    while (timeline->checkpoints.count && timeline->checkpoints.items[0].run < run) drop_checkpoint(timeline, 0);
    for (size_t i = timeline->edits.count; i-- > 0;) {
        if (timeline->edits.items[i].at.run < run) drop_edit(timeline, i);
    }
    struct epoch *epochs = timeline->epochs.items;
    size_t first = 0;
    while (first + 1 < timeline->epochs.count && epochs[first + 1].first_run <= run) job_free(epochs[first++].job);
    timeline->epochs.count -= first;
    memmove(epochs, epochs + first, timeline->epochs.count * sizeof *epochs);
}

// Snapshots

uint64_t timeline_bytes_since(const struct store *store, const struct store_snapshot *previous) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < store_slot_count(store); i++) {
        const struct object *object = store_peek(store, store_id_at(store, i));
        bytes += sizeof object + object_weight(object, previous ? store_snapshot_peek(previous, i) : NULL);
    }
    return bytes;
}

// Drops the snapshots whose loss leaves the smallest gaps for their age, so that they thin out into the past. The first
// always stays, as the way back to anywhere.
static void thin_out(struct timeline *timeline, uint64_t now) {
    for (;;) {
        const struct timeline_snapshot *all = timeline->checkpoints.items;
        size_t count = timeline->checkpoints.count, victim = 0;
        uint64_t bytes = timeline->moments.bytes;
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

const struct timeline_snapshot *timeline_checkpoint_for(const struct timeline *timeline, uint64_t run) {
    size_t count = timeline->checkpoints.count;
    while (count && timeline->checkpoints.items[count - 1].run > run) count--;
    return count ? &timeline->checkpoints.items[count - 1] : NULL;
}

static double pause_after_snapshot(uint64_t bytes) {
    return RUN_TIME_PER_SNAPSHOT_TIME * (SECONDS_PER_SNAPSHOT + (double)bytes / COPIED_BYTES_PER_SECOND);
}

// Moments may have half of the budget, and the snapshots between runs have what they leave.
gdbg_status *timeline_within_run(struct timeline *timeline, uint64_t number, const struct run *run, double *due) {
    double now = clock_seconds();
    if (*due == 0 && timeline->moments.run != number) *due = now + MAX(timeline->moment_pause, SECONDS_OF_A_SHORT_RUN);
    if (now < *due) return NULL;
    uint64_t bytes = 0;
    TRY(moments_add(&timeline->moments, timeline->session, number, run, timeline->budget / 2, &bytes));
    thin_out(timeline, number);
    timeline->moment_pause = pause_after_snapshot(bytes);
    *due = now + timeline->moment_pause;
    return NULL;
}

gdbg_status *timeline_before_run(struct timeline *timeline, uint64_t run, bool wanted) {
    if (timeline->forgets) return NULL;
    double now = clock_seconds();
    if (timeline->checkpoints.count && !wanted && now < timeline->due) return NULL;
    TRY(VEC_RESERVE(&timeline->checkpoints, 1));
    const struct timeline_snapshot *previous = timeline_checkpoint_for(timeline, run);
    if (previous && previous->run == run) return NULL;

    struct timeline_snapshot added = {
        run, .bytes = timeline_bytes_since(session_env(timeline->session)->store,
                                           previous ? session_snapshot_store(previous->snapshot) : NULL)};
    timeline->due = now + pause_after_snapshot(added.bytes);
    if (previous && added.bytes > timeline->budget) return NULL;
    TRY(session_snapshot(timeline->session, &added.snapshot));
    struct timeline_snapshot *all = timeline->checkpoints.items;
    size_t index = previous ? (size_t)(previous - all) + 1 : 0;
    memmove(&all[index + 1], &all[index], (timeline->checkpoints.count++ - index) * sizeof *all);
    all[index] = added;
    thin_out(timeline, run);
    return NULL;
}
