#include "dumps/file_queue.h"

#include "dumps/index.h"
#include "proto/record.h"
#include "runtime/threads/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    MOST_PENDING_BYTES = 32 << 20,
    // A group of jobs shares one record of the index, and one turn at the lock.
    MOST_IN_GROUP = 256,
    MOST_GROUP_BYTES = 1 << 20,
};

struct queued_job {
    struct queued_job *next;
    struct file_job job;
    size_t weight; // the memory that it keeps in use
    char copies[];
};

struct file_queue {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_room;
    struct queued_job *first, **end;
    size_t pending_bytes; // of the jobs in the list and those being done
    bool stopping;
    struct text items, record; // the thread's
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

// Returns 0 or an errno value. A file that could not be completed is removed, lest it be linked to.
static int write_file(const struct file_job *job) {
    struct folder_cursor *cursor = &job->output->cursor;
    const char *name = NULL;
    int folder = folder_cursor_enter(cursor, job->path.data, &name);
    if (folder < 0) return errno;
    if (job->replaces) unlinkat(folder, name, 0);
    if (job->twin.size && linkat(cursor->base, job->twin.data, folder, name, 0) == 0) return 0;
    int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0) return errno;
    int error = write_all(file, job->head, job->tail);
    if (close(file) != 0 && !error) error = errno;
    if (error) unlinkat(folder, name, 0);
    return error;
}

static gdbg_status *write_failure(const struct run_output *output, const char *path, int error) {
    if (error == ENOENT) return status_new(GDBG_NOT_FOUND, "the dump folder %s has vanished", output->path);
    return error ? status_errno(error, "cannot write the dump file %s/%s", output->path, path) : NULL;
}

static gdbg_status *write_group(struct file_queue *queue, const struct queued_job *group) {
    const struct run_output *output = group->job.output;
    text_truncate(&queue->items, 0);
    text_truncate(&queue->record, 0);
    queue->items.failed = queue->record.failed = false;
    for (const struct queued_job *queued = group; queued; queued = queued->next)
        text_append(&queue->items, queued->job.index_items.data, queued->job.index_items.size);
    record_append(&queue->record, text_bytes(&queue->items));
    TRY(text_status(&queue->items));
    TRY(text_status(&queue->record));
    TRY(write_failure(output, INDEX_FILE, write_all(output->index, text_bytes(&queue->record), (struct bytes){0})));
    for (const struct queued_job *queued = group; queued; queued = queued->next) {
        if (queued->job.path.size) TRY(write_failure(output, queued->job.path.data, write_file(&queued->job)));
    }
    return NULL;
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

static void do_group(struct file_queue *queue, struct queued_job *group) {
    struct run_output *output = group->job.output;
    if (!output->failure) output->failure = write_group(queue, group);
    for (struct queued_job *next = NULL; group; group = next) {
        next = group->next;
        tensor_release(group->job.holder);
        free(group);
    }
}

static void *queue_main(void *argument) {
    struct file_queue *queue = argument;
    pthread_mutex_lock(&queue->lock);
    for (;;) {
        while (!queue->first && !queue->stopping) pthread_cond_wait(&queue->has_work, &queue->lock);
        if (!queue->first) break;
        size_t weight = 0;
        struct queued_job *group = take_group(queue, &weight);
        pthread_mutex_unlock(&queue->lock);
        do_group(queue, group);
        pthread_mutex_lock(&queue->lock);
        queue->pending_bytes -= weight;
        pthread_cond_broadcast(&queue->has_room);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

static void destroy(struct file_queue *queue) {
    pthread_cond_destroy(&queue->has_room);
    pthread_cond_destroy(&queue->has_work);
    pthread_mutex_destroy(&queue->lock);
    text_free(&queue->items);
    text_free(&queue->record);
    free(queue);
}

gdbg_status *file_queue_new(struct file_queue **out) {
    struct file_queue *queue = NULL;
    TRY(NEW(queue, 1));
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->has_work, NULL);
    pthread_cond_init(&queue->has_room, NULL);
    queue->end = &queue->first;
    gdbg_status *status = thread_start(&queue->thread, "gdbg-dump", queue_main, queue);
    if (status)
        destroy(queue);
    else
        *out = queue;
    return status;
}

void file_queue_free(struct file_queue *queue) {
    if (!queue) return;
    pthread_mutex_lock(&queue->lock);
    queue->stopping = true;
    pthread_cond_signal(&queue->has_work);
    pthread_mutex_unlock(&queue->lock);
    pthread_join(queue->thread, NULL);
    destroy(queue);
}

gdbg_status *file_queue_put(struct file_queue *queue, const struct file_job *job) {
    struct file_job own = *job;
    struct bytes *parts[] = {&own.index_items, &own.path, &own.twin, &own.head};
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
