#include "runtime/state/file_log.h"

#include "base/interrupt.h"
#include "proto/crc32c.h"

#include <inttypes.h>

// One version of a file, and the span of the runs that read it. The span is empty if they have all been done again.
struct file_reading {
    const struct logged_file_kind *kind;
    const char *name;
    struct file_version version;
    uint64_t first_run, end_run;
    uint64_t attempt;           // the latest that read it
    struct file_reading *older; // under the same name
};

void file_log_free(struct file_log *log) {
    status_free(log->refusal);
    status_free(log->divergence);
    free(log->readings.items);
    strmap_free(&log->newest);
    arena_free(&log->arena);
    *log = (struct file_log){0};
}

void file_log_begin(struct file_log *log, uint64_t run) {
    log->run = run;
    log->attempt++;
}

// Versions

static bool is_same_version(const struct file_version *a, const struct file_version *b) {
    if (a->failure || b->failure) return a->failure == b->failure;
    if (a->summed && b->summed) return a->sum == b->sum && a->stamp.size == b->stamp.size;
    return file_stamp_equal(&a->stamp, &b->stamp);
}

static struct file_version version_of(const struct mapped_file *file, const gdbg_status *failure) {
    if (failure) return (struct file_version){failure->code};
    struct file_version version = {.stamp = file->stamp, .summed = !file->mapping};
    if (version.summed) version.sum = crc32c_extend(0, file->bytes);
    return version;
}

static struct file_version look_at_file(const char *path, const struct file_version *known) {
    struct file_stamp stamp = file_stamp_of(path);
    if (stamp.is_pipe) return (struct file_version){GDBG_UNAVAILABLE}; // what it gave is gone
    if (!known->failure && file_stamp_equal(&stamp, &known->stamp)) return *known;
    AUTO(mapped_file) file = NULL;
    AUTO(gdbg_status) failure = mapped_file_open(path, &file);
    return version_of(file, failure);
}

static const struct logged_file_kind plain_file = {"the file", look_at_file};

static gdbg_status *describe_change(const struct file_reading *reading, uint64_t run) {
    const char *change = reading->version.stamp.is_pipe ? "is a pipe, and has moved on" : "has changed";
    gdbg_status *status =
        status_new(GDBG_FAILED_PRECONDITION, "%s %s %s since ", reading->kind->subject, reading->name, change);
    return run ? status_append(status, "run %" PRIu64 " read it", run)
               : status_append(status, "the initialisers read it");
}

static gdbg_status *refuse(const struct file_reading *reading, uint64_t run) {
    return status_append(describe_change(reading, run), ", so a replay would not show what happened");
}

gdbg_status *file_log_check(const struct file_log *log, uint64_t first_run, uint64_t last_run) {
    for (size_t i = 0; i < log->readings.count; i++) {
        const struct file_reading *reading = log->readings.items[i];
        if (MAX(first_run, reading->first_run) >= MIN(last_run + 1, reading->end_run)) continue;
        struct file_version present = reading->kind->look(reading->name, &reading->version);
        TRY(interrupt_check());
        if (present.failure == GDBG_RESOURCE_EXHAUSTED) return status_no_memory();
        if (!is_same_version(&present, &reading->version)) return refuse(reading, reading->first_run);
    }
    return NULL;
}

// Noting

// Deals with another version than the one that is being read, which this run or later ones read before.
static gdbg_status *contradict(struct file_log *log, bool replaying, struct file_reading *reading) {
    if (replaying) {
        if (log->run < reading->first_run) return NULL;
        if (!log->refusal) log->refusal = refuse(reading, log->run);
        return status_copy(log->refusal);
    }
    // This attempt at the run has read both, unless it only tried the first, and is trying again.
    if (reading->attempt == log->attempt && !reading->version.failure) {
        if (reading->end_run == log->run + 1) return NULL;
        reading->end_run = log->run + 1;
    } else {
        reading->end_run = log->run;
    }
    if (!log->divergence) log->divergence = describe_change(reading, MAX(reading->first_run, log->run));
    return NULL;
}

static gdbg_status *add_reading(struct file_log *log, struct file_reading reading) {
    TRY(VEC_RESERVE(&log->readings, 1));
    reading.name = reading.older ? reading.older->name : arena_string(&log->arena, bytes_of(reading.name));
    struct file_reading *added = arena_copy(&log->arena, &reading, 1, sizeof reading);
    TRY(ALLOCATED(reading.name && added));
    TRY(strmap_put(&log->newest, bytes_of(added->name), added));
    log->readings.items[log->readings.count++] = added;
    return NULL;
}

gdbg_status *file_log_note(struct file_log *log, bool replaying, const struct logged_file_kind *kind, const char *name,
                           struct file_version version) {
    if (!log) return NULL;
    struct file_reading *newest = strmap_get(&log->newest, bytes_of(name)), *same = NULL;
    bool is_latest = true;
    for (struct file_reading *each = newest; each; each = each->older) {
        if (each->kind != kind || each->first_run >= each->end_run) continue;
        if (!is_same_version(&each->version, &version)) {
            if (log->run < each->end_run) TRY(contradict(log, replaying, each));
        } else if (!same && each->first_run <= log->run && (is_latest || log->run < each->end_run)) {
            same = each;
        }
        is_latest = false;
    }
    if (!same)
        return add_reading(log,
                           (struct file_reading){kind, name, version, log->run, log->run + 1, log->attempt, newest});
    same->version = version;
    same->end_run = MAX(same->end_run, log->run + 1);
    same->attempt = log->attempt;
    return NULL;
}

gdbg_status *file_log_open(struct file_log *log, bool replaying, const char *path, struct mapped_file **out) {
    AUTO(mapped_file) file = NULL;
    AUTO(gdbg_status) failure = mapped_file_open(path, &file);
    if (failure && (failure->code == GDBG_RESOURCE_EXHAUSTED || failure->code == GDBG_CANCELLED)) return STEAL(failure);
    if (log) TRY(file_log_note(log, replaying, &plain_file, path, version_of(file, failure)));
    if (failure) return STEAL(failure);
    TRY(mapped_file_check(file, NULL));
    *out = STEAL(file);
    return NULL;
}

gdbg_status *file_log_continue(struct file_log *log, bool replaying, const struct mapped_file *file) {
    if (!file->mapping) return NULL; // it is a copy, and part of the snapshots
    AUTO(gdbg_status) change = mapped_file_check(file, NULL);
    if (!change) return file_log_note(log, replaying, &plain_file, file->path, version_of(file, NULL));
    if (log && replaying && !log->refusal) log->refusal = status_copy(change);
    return STEAL(change);
}
