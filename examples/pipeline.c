// Threads fill a queue while the main thread takes batches from it, and only the main thread is debugged.
//
//     cc pipeline.c $(pkg-config --cflags --libs gdbg) -pthread -o pipeline && ./pipeline
//
// One reading in the input is 0. At the prompt, `run -f has_inf_or_nan` stops at the batch that holds it. Give
// `./pipeline reader` to debug the readers instead, or `./pipeline ''` for all the threads in turn.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): for pthread_setname_np
#endif
#include <gdbg/gdbg.h>

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { READERS = 3, READINGS_EACH = 8, BATCH = 4, BAD_READING = 13 };

#define FLOAT(key) "attr { key: '" key "' value { type: DT_FLOAT } }"
#define FLOATS(key) "attr { key: '" key "' value { list { type: DT_FLOAT } } }"
#define INTEGER(name, value)                                                             \
    "node { name: '" name "' op: 'Const' attr { key: 'dtype' value { type: DT_INT32 } }" \
    "       attr { key: 'value' value { tensor { dtype: DT_INT32 int_val: " value " } } } }"

// clang-format off
static const char graph[] =
    "node { name: 'queue' op: 'FIFOQueueV2' " FLOATS("component_types")
    "       attr { key: 'shapes' value { list { shape {} } } } attr { key: 'capacity' value { i: 8 } } }"
    "node { name: 'reading' op: 'Placeholder' " FLOAT("dtype") " }"
    "node { name: 'enqueue' op: 'QueueEnqueueV2' input: 'queue' input: 'reading' " FLOATS("Tcomponents") " }"
    INTEGER("batch_size", "4")
    "node { name: 'batch' op: 'QueueDequeueManyV2' input: 'queue' input: 'batch_size' " FLOATS("component_types") " }"
    "node { name: 'logs' op: 'Log' input: 'batch' " FLOAT("T") " }"
    INTEGER("axis", "0")
    "node { name: 'mean' op: 'Mean' input: 'logs' input: 'axis' " FLOAT("T") " }";
// clang-format on

struct reader {
    gdbg_session *session;
    int first;
    pthread_t thread;
};

// Its status is the thread's result.
static void *read_input(void *argument) {
    const struct reader *reader = argument;
    pthread_setname_np(pthread_self(), "reader");
    const char *feeds[] = {"reading"}, *targets[] = {"enqueue"};
    gdbg_status *status = NULL;
    for (int i = reader->first; i < reader->first + READINGS_EACH && !status; i++) {
        float number = i == BAD_READING ? 0 : (float)i + 1;
        gdbg_tensor *value = NULL;
        status = gdbg_tensor_new(GDBG_FLOAT32, NULL, 0, &number, sizeof number, &value);
        gdbg_request request = GDBG_INIT(gdbg_request, .feeds = feeds, .feed_values = &value, .feed_count = 1,
                                         .targets = targets, .target_count = 1);
        if (!status) status = gdbg_session_run(reader->session, &request, NULL, NULL);
        gdbg_tensor_release(value);
    }
    return status;
}

static gdbg_status *take_batches(gdbg_session *session) {
    const char *fetches[] = {"mean"};
    gdbg_request request = GDBG_INIT(gdbg_request, .fetches = fetches, .fetch_count = 1, .timeout_ms = 60000);
    for (int batch = 1; batch <= READERS * READINGS_EACH / BATCH; batch++) {
        gdbg_tensor *mean = NULL;
        gdbg_status *status = gdbg_session_run(session, &request, &mean, NULL);
        if (status) return status;
        printf("batch %d: mean log %.3f\n", batch, *(const float *)gdbg_tensor_data(mean));
        gdbg_tensor_release(mean);
    }
    return NULL;
}

static gdbg_status *run_pipeline(gdbg_session *session) {
    struct reader readers[READERS];
    int started = 0;
    for (; started < READERS; started++) {
        readers[started] = (struct reader){.session = session, .first = started * READINGS_EACH};
        if (pthread_create(&readers[started].thread, NULL, read_input, &readers[started]) != 0) break;
    }
    gdbg_status *status =
        started == READERS ? take_batches(session) : gdbg_status_new(GDBG_ERROR_UNAVAILABLE, "cannot start a thread");
    if (status) gdbg_status_free(gdbg_session_close(session)); // frees the readers that wait on a full queue
    while (started--) {
        void *outcome = NULL;
        pthread_join(readers[started].thread, &outcome);
        if (status)
            gdbg_status_free(outcome);
        else
            status = outcome;
    }
    return status;
}

int main(int argc, char **argv) {
    gdbg_debug_options options = GDBG_INIT(gdbg_debug_options, .thread_name_filter = argc > 1 ? argv[1] : "MainThread");
    gdbg_session *session = NULL;
    gdbg_status *status = gdbg_session_open_bytes(graph, strlen(graph), NULL, &session);
    if (!status) status = gdbg_session_wrap(session, &options, &session);
    if (!status) status = run_pipeline(session);
    gdbg_session_free(session);

    if (!status) return 0;
    fprintf(stderr, "%s: %s\n", gdbg_error_name(gdbg_status_code(status)), gdbg_status_message(status));
    gdbg_status_free(status);
    return 1;
}
