#include "src/watch/recorder.h"

#include "src/watch/visible.h"

struct recorded_thread {
    struct dump *dump;
    VEC(const struct dump_frame *) frames; // where the last tensor was, the outermost first
};

struct recorder {
    int references;
    bool closed, revoked;
    struct dump_writer *writer;
    uint64_t run;
    uint8_t *watches;
    struct dtype_choice dtypes;
    struct recorded_thread *threads; // the main thread's, then the runners'
    size_t thread_count;
};

static struct recorded_thread *record_of(const struct recorder *recorder, size_t thread) {
    return &recorder->threads[thread == MAIN_THREAD ? 0 : thread + 1];
}

static gdbg_status *make_recorder(size_t thread_count, struct recorder **out) {
    AUTO(recorder) recorder = NULL;
    TRY(NEW(recorder, 1));
    recorder->references = 1;
    TRY(NEW(recorder->threads, thread_count));
    recorder->thread_count = thread_count;
    *out = STEAL(recorder);
    return NULL;
}

static gdbg_status *begin_dump(struct recorder *recorder, const struct driver *driver, size_t thread) {
    struct dump about = {session_model(driver->session), .run = recorder->run,
                         .thread = driver_thread_name(driver, thread)};
    AUTO_FREE edge_list fed = {0};
    if (thread == MAIN_THREAD) {
        const struct job *job = timeline_job(&driver->timeline, recorder->run);
        TRY(job_request(job, &fed, &(struct run_request){0}));
        about.feeds = fed;
        about.fetches = job->fetches;
        about.targets = job->targets;
    }
    return dump_begin(recorder->writer, &about, &record_of(recorder, thread)->dump);
}

gdbg_status *recorder_new(struct dump_writer *writer, const struct driver *driver, uint64_t run,
                          const struct selection *selection, struct recorder **out) {
    const struct model *model = session_model(driver->session);
    AUTO(recorder) recorder = NULL;
    TRY(make_recorder(session_thread_count(driver->session) + 1, &recorder));
    recorder->writer = writer;
    recorder->run = run;
    TRY(NEW(recorder->watches, model->nodes.count));
    TRY(selection_mark_nodes(selection, model, WATCH_AFTER, recorder->watches));
    TRY(selection_choose_dtypes(selection, &recorder->dtypes));
    if (driver_debugs_thread(driver, MAIN_THREAD)) TRY(begin_dump(recorder, driver, MAIN_THREAD));
    *out = STEAL(recorder);
    return NULL;
}

gdbg_status *recorder_of_dump(struct dump *dump, struct recorder **out) {
    AUTO(dump) owned = dump;
    TRY(make_recorder(1, out));
    (*out)->closed = true;
    (*out)->threads[0].dump = STEAL(owned);
    return NULL;
}

struct recorder *recorder_retain(struct recorder *recorder) {
    recorder->references++;
    return recorder;
}

void recorder_release(struct recorder *recorder) {
    if (!recorder || --recorder->references) return;
    for (size_t i = 0; i < recorder->thread_count; i++) {
        struct dump *dump = recorder->threads[i].dump;
        if (dump && (recorder->revoked || !recorder->closed))
            dump_discard(dump);
        else
            dump_free(dump);
        free(recorder->threads[i].frames.items);
    }
    free(recorder->threads);
    free(recorder->watches);
    free(recorder);
}

// The dump's frame for where the run is, sharing all that it can with the last one.
static gdbg_status *find_frame(struct recorded_thread *record, const struct run *run, const struct dump_frame **out) {
    const struct dump_frame *frame = NULL;
    for (size_t depth = 0; depth < run_depth(run); depth++) {
        struct run_frame wanted = run_frame_at(run, depth);
        const struct dump_frame *known = depth < record->frames.count ? record->frames.items[depth] : NULL;
        if (!known || known->node != wanted.node || known->iteration != wanted.iteration) {
            TRY(dump_add_frame(record->dump, &(struct dump_frame){frame, wanted.node, wanted.iteration}, &known));
            record->frames.count = depth;
            TRY(VEC_PUSH(&record->frames, known));
        }
        frame = known;
    }
    *out = frame;
    return NULL;
}

static gdbg_status *record_output(struct recorder *recorder, struct recorded_thread *record, const struct event *event,
                                  struct dump_entry entry) {
    gdbg_tensor *output = event->outputs[entry.tensor.slot];
    AUTO(gdbg_tensor) value = NULL;
    TRY(visible_value(event->run, output, &value));
    struct port port = event->node->outputs[entry.tensor.slot];
    enum dtype dtype = value ? value->dtype : port.dtype;
    if (!(port.is_ref ? recorder->dtypes.reference : recorder->dtypes.value)[dtype]) return NULL;
    SCOPED(text) description = {0};
    if (value && dtype_kind(dtype) == KIND_OPAQUE) describe_opaque(event->run, value, &description);
    TRY(text_status(&description));
    entry.description = description.data;
    return dump_add(record->dump, &entry, value);
}

static gdbg_status *record_outputs(void *context, const struct event *event) {
    struct recorder *recorder = context;
    struct recorded_thread *record = record_of(recorder, event->thread);
    if (!record->dump) TRY(begin_dump(recorder, event->driver, event->thread));
    struct dump_entry entry = {
        {event->node, 0}, .device = session_device_of(event->driver->session, event->node), .fed = event->fed};
    TRY(find_frame(record, event->run, &entry.frame));
    for (; entry.tensor.slot < event->node->output_count; entry.tensor.slot++) {
        if (event->outputs[entry.tensor.slot]) TRY(record_output(recorder, record, event, entry));
    }
    return NULL;
}

struct listener recorder_listener(struct recorder *recorder) {
    return (struct listener){.watches = recorder && !recorder->closed ? recorder->watches : NULL,
                             .after = record_outputs,
                             .context = recorder};
}

const struct dump *recorder_dump(const struct recorder *recorder, size_t thread) {
    return record_of(recorder, thread)->dump;
}

gdbg_status *recorder_close(struct recorder *recorder, const char *error) {
    if (recorder->closed) return NULL;
    recorder->closed = true;
    gdbg_status *first = NULL;
    for (size_t i = 0; i < recorder->thread_count; i++) {
        gdbg_status *status =
            recorder->threads[i].dump ? dump_finish(recorder->threads[i].dump, i == 0 ? error : NULL) : NULL;
        if (first)
            status_free(status);
        else
            first = status;
    }
    return first;
}

void recorder_revoke(struct recorder *recorder) { recorder->revoked = true; }
