#include "dumps/write/file_queue.h"

#include "dumps/format/index.h"
#include "proto/record.h"
#include "runtime/threads/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    MOST_PENDING_BYTES = 32 << 20,
    MOST_WRITTEN_AT_ONCE = 8 << 20,
    // A group of jobs shares one record of the index, and one turn at the lock. Threads that create files in one
    // folder wait for each other, so groups are long.
    MOST_IN_GROUP = 1024,
    MOST_GROUP_BYTES = 1 << 20,
};

struct queued_job {
    struct queued_job *next;
    struct file_job job;
    size_t weight; // the memory that it keeps in use
    char copies[];
};

struct file_thread {
    struct file_queue *queue;
    pthread_t thread;
    struct text items, record;
};

struct file_queue {
    struct file_thread threads[MOST_FILE_THREADS];
    int thread_count;
    pthread_mutex_t lock;
    pthread_mutex_t index_lock; // taken under `lock`, which keeps the groups in order
    pthread_cond_t has_work, has_room;
    struct queued_job *first, **end;
    size_t pending_bytes; // of the jobs in the list and those being done
    bool stopping;
};

// Returns 0 or an errno value.
static int write_all(int descriptor, struct bytes head, struct bytes tail) {
    struct iovec parts[] = {{(void *)head.data, head.size}, {(void *)tail.data, tail.size}};
    while (parts[0].iov_len || parts[1].iov_len) {
        ssize_t written = writev(descriptor, parts, ARRAY_SIZE(parts));
        if (written <= 0) return written < 0 ? errno : EIO;
        size_t left = (size_t)written;
        for (struct iovec *part = parts; left && part < parts + ARRAY_SIZE(parts); part++) {
            size_t done = MIN(left, part->iov_len);
            if (done) *part = (struct iovec){(char *)part->iov_base + done, part->iov_len - done};
            left -= done;
        }
    }
    return 0;
}

// Step by step, so that a large file does not hold up a run that has been given up.
static int write_contents(int descriptor, const struct file_job *job) {
    struct bytes head = job->head, rest = job->tail;
    for (;;) {
        struct bytes step = {rest.data, MIN(rest.size, MOST_WRITTEN_AT_ONCE)};
        int error = write_all(descriptor, head, step);
        if (error || step.size == rest.size) return error;
        if (job->output->failure) return ECANCELED;
        head = (struct bytes){0};
        rest = (struct bytes){rest.data + step.size, rest.size - step.size};
    }
}

// Returns 0 or an errno value. A file that could not be completed is removed, lest it be linked to.
static int write_file(const struct file_job *job, struct folder_cursor *cursor) {
    const char *name = NULL;
    int folder = folder_cursor_enter(cursor, job->path.data, &name);
    if (folder < 0) return errno;
    if (job->replaces) unlinkat(folder, name, 0);
    if (job->twin.size && linkat(cursor->base, job->twin.data, folder, name, 0) == 0) return 0;
    int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0) return errno;
    int error = write_contents(file, job);
    if (close(file) != 0 && !error) error = errno;
    if (error) unlinkat(folder, name, 0);
    return error;
}

static gdbg_status *write_failure(const struct run_output *output, const char *path, int error) {
    if (error == ENOENT) return status_new(GDBG_NOT_FOUND, "the dump folder %s has vanished", output->path);
    return error ? status_errno(error, "cannot write the dump file %s/%s", output->path, path) : NULL;
}

static gdbg_status *write_items(struct file_thread *self, const struct queued_job *group) {
    const struct run_output *output = group->job.output;
    text_truncate(&self->items, 0);
    text_truncate(&self->record, 0);
    self->items.failed = self->record.failed = false;
    for (const struct queued_job *queued = group; queued; queued = queued->next)
        text_append(&self->items, queued->job.index_items.data, queued->job.index_items.size);
    if (self->items.size) record_append(&self->record, text_bytes(&self->items));
    TRY(text_status(&self->items));
    TRY(text_status(&self->record));
    TRY(write_failure(output, INDEX_FILE, write_all(output->index, text_bytes(&self->record), (struct bytes){0})));
    for (const struct queued_job *queued = group; queued; queued = queued->next)
        TRY(write_failure(output, PACK_FILE, write_all(output->pack, queued->job.packed, (struct bytes){0})));
    return NULL;
}

static void keep_first_failure(struct run_output *output, gdbg_status *status) {
    gdbg_status *none = NULL;
    if (status && !atomic_compare_exchange_strong(&output->failure, &none, status)) status_free(status);
}

// Unlinks some jobs of one run from the front of a list that is not empty.
static struct queued_job *take_group(struct file_queue *queue, size_t *weight) {
    struct queued_job *group = queue->first, *last = group;
    *weight = group->weight;
    for (int count = 1; count < MOST_IN_GROUP && *weight < MOST_GROUP_BYTES; count++) {
        if (!last->next || last->next->job.output != group->job.output) break;
        last = last->next;
        *weight += last->weight;
    }
    queue->first = STEAL(last->next);
    if (!queue->first) queue->end = &queue->first;
    return group;
}

static void write_files(const struct file_thread *self, struct queued_job *group) {
    struct run_output *output = group->job.output;
    struct folder_cursor *cursor = &output->cursors[self - self->queue->threads];
    cursor->base = output->folder;
    for (struct queued_job *next = NULL; group; group = next) {
        const struct file_job *job = &group->job;
        if (job->path.size && !output->failure)
            keep_first_failure(output, write_failure(output, job->path.data, write_file(job, cursor)));
        next = group->next;
        tensor_release(job->holder);
        free(group);
    }
}

static void *queue_main(void *argument) {
    struct file_thread *self = argument;
    struct file_queue *queue = self->queue;
    pthread_mutex_lock(&queue->lock);
    for (;;) {
        while (!queue->first && !queue->stopping) pthread_cond_wait(&queue->has_work, &queue->lock);
        if (!queue->first) break;
        size_t weight = 0;
        struct queued_job *group = take_group(queue, &weight);
        struct run_output *output = group->job.output;
        pthread_mutex_lock(&queue->index_lock);
        pthread_mutex_unlock(&queue->lock);
        if (!output->failure) keep_first_failure(output, write_items(self, group));
        pthread_mutex_unlock(&queue->index_lock);
        write_files(self, group);
        pthread_mutex_lock(&queue->lock);
        queue->pending_bytes -= weight;
        pthread_cond_broadcast(&queue->has_room);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

gdbg_status *file_queue_new(int threads, struct file_queue **out) {
    AUTO(file_queue) queue = NULL;
    TRY(NEW(queue, 1));
    pthread_mutex_init(&queue->lock, NULL);
    pthread_mutex_init(&queue->index_lock, NULL);
    pthread_cond_init(&queue->has_work, NULL);
    pthread_cond_init(&queue->has_room, NULL);
    queue->end = &queue->first;
    for (; queue->thread_count < MIN(threads, MOST_FILE_THREADS); queue->thread_count++) {
        struct file_thread *thread = &queue->threads[queue->thread_count];
        thread->queue = queue;
        TRY(thread_start(&thread->thread, "gdbg-dump", queue_main, thread));
    }
    *out = STEAL(queue);
    return NULL;
}

void file_queue_free(struct file_queue *queue) {
    if (!queue) return;
    pthread_mutex_lock(&queue->lock);
    queue->stopping = true;
    pthread_cond_broadcast(&queue->has_work);
    pthread_mutex_unlock(&queue->lock);
    for (struct file_thread *thread = queue->threads; thread < queue->threads + queue->thread_count; thread++) {
        pthread_join(thread->thread, NULL);
        text_free(&thread->items);
        text_free(&thread->record);
    }
    pthread_cond_destroy(&queue->has_room);
    pthread_cond_destroy(&queue->has_work);
    pthread_mutex_destroy(&queue->index_lock);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

gdbg_status *file_queue_put(struct file_queue *queue, const struct file_job *job) {
    struct file_job own = *job;
    struct bytes *parts[] = {&own.index_items, &own.packed, &own.path, &own.twin, &own.head};
    size_t size = sizeof(struct queued_job);
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) size += parts[i]->size + 1;
    struct queued_job *queued = memory_alloc(size, 1);
    TRY(ALLOCATED(queued));
    char *copy = queued->copies;
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        memory_copy(copy, parts[i]->data, parts[i]->size);
        copy[parts[i]->size] = '\0';
        parts[i]->data = copy;
        copy += parts[i]->size + 1;
    }
    tensor_retain(own.holder);
    queued->next = NULL;
    queued->job = own;
    queued->weight = size + (own.held_anyway ? 0 : sizeof *own.holder + own.tail.size);

    pthread_mutex_lock(&queue->lock);
    while (queue->pending_bytes > MOST_PENDING_BYTES) pthread_cond_wait(&queue->has_room, &queue->lock);
    queue->pending_bytes += queued->weight;
    *queue->end = queued;
    queue->end = &queued->next;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_work);
    return NULL;
}

void file_queue_wait(struct file_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    while (queue->pending_bytes) pthread_cond_wait(&queue->has_room, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
}

gdbg_status *run_output_status(const struct run_output *output) {
    const gdbg_status *failure = output->failure;
    return failure ? status_copy(failure) : NULL;
}

void run_output_give_up(struct run_output *output) {
    keep_first_failure(output, status_new(GDBG_CANCELLED, "the dump was discarded"));
}

void run_output_close(struct run_output *output) {
    for (size_t i = 0; i < ARRAY_SIZE(output->cursors); i++) folder_cursor_free(&output->cursors[i]);
    if (output->index >= 0) close(output->index);
    if (output->pack >= 0) close(output->pack);
    if (output->folder >= 0) close(output->folder);
    status_free(output->failure);
}
