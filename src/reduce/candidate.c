#include "src/reduce/candidate.h"

#include "runtime/rewrite/excerpt_capture.h"
#include "src/views/op_census.h"

#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

bool program_is_larger(struct program_size a, struct program_size b) {
    return a.nodes != b.nodes ? a.nodes > b.nodes : a.runs != b.runs ? a.runs > b.runs : a.bytes > b.bytes;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind, (void)place;
    remove(path);
    return 0;
}

void candidate_free(struct candidate *candidate) {
    enum { MOST_OPEN_FOLDERS = 8 };
    if (!candidate) return;
    program_fault_free(&candidate->fault);
    debugger_free(candidate->debugger);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): that is only so with FTW_CHDIR
    if (candidate->folder) nftw(candidate->folder, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    arena_free(&candidate->arena);
    free(candidate);
}

static void ignore_text(void *context, const char *text) { (void)context, (void)text; }
static void ignore_bytes(void *context, struct bytes text) { (void)context, (void)text; }

static gdbg_status *open_candidate(struct candidate *candidate, const struct debugger *original) {
    const struct debugger_options *options = original->options;
    candidate->options = (struct debugger_options){candidate->folder,
                                                   .seed = options->seed,
                                                   .threads = options->threads,
                                                   .history_limit = options->history_limit,
                                                   .thread_filter = MAIN_THREAD_NAME,
                                                   .device = options->device};
    candidate->notifier = (struct notifier){
        ignore_text, ignore_bytes, ignore_text, NULL, original->notifier->interrupt, original->notifier->termination};
    return debugger_open(&candidate->options, &candidate->notifier, &candidate->debugger, &(bool){false});
}

gdbg_status *candidate_new(const struct excerpt *excerpt, const struct excerpt_model *made, const char *folder,
                           const struct debugger *original, struct candidate **out) {
    AUTO(candidate) candidate = NULL;
    TRY(NEW(candidate, 1));
    const char *own = arena_string(&candidate->arena, bytes_of(folder));
    TRY(ALLOCATED(own));
    if (mkdir(own, S_IRWXU) != 0) return status_errno(errno, "cannot create %s", own);
    candidate->folder = own;
    TRY(excerpt_write_capture(excerpt, made, own));
    TRY(folder_list(&candidate->arena, own, "*", &candidate->files));
    candidate->size = (struct program_size){census_node_count(made->model), excerpt->runs.count};
    for (size_t i = 0; i < candidate->files.count; i++)
        candidate->size.bytes += file_stamp_of(candidate->files.items[i]).size;
    TRY(open_candidate(candidate, original));
    *out = STEAL(candidate);
    return NULL;
}

gdbg_status *candidate_declare_outputs(const struct candidate *candidate, struct model *written) {
    const struct debugger *debugger = candidate->debugger;
    // A file of weights must not change under the session.
    if (!model_names_values(written) || !debugger_result_count(debugger) || debugger->model->weights_files.count)
        return NULL;
    for (size_t i = 0; i < debugger_result_count(debugger); i++) {
        struct edge fetch = {0};
        struct shape shape = debugger_result(debugger, i, &fetch)->shape;
        for (int axis = 0; candidate->size.runs > 1 && axis < shape.rank; axis++) shape.dims[axis] = SHAPE_UNKNOWN;
        struct edge output = graph_value(&written->main, bytes_of(fetch.node->output_names[fetch.slot]));
        for (size_t k = 0; k < written->outputs.count; k++) {
            if (edge_equal(written->outputs.items[k].tensor, output)) written->outputs.items[k].shape = shape;
        }
    }
    return capture_write_model(written, candidate->folder);
}

static gdbg_status *copy_privately(const char *from, const char *to) {
    AUTO(mapped_file) source = NULL;
    AUTO(new_file) copy = NULL;
    TRY(mapped_file_open(from, &source));
    TRY(new_file_open(to, &copy));
    if (fchmod(fileno(copy->stream), S_IRUSR | S_IWUSR) != 0) return status_errno(errno, "cannot write %s", to);
    TRY(mapped_file_check(source, stream_write(copy->stream, source->bytes)));
    return new_file_commit(copy);
}

gdbg_status *candidate_copy_to(const struct candidate *candidate, const char *folder) {
    SCOPED(arena) arena = {0};
    const char **copies = NULL;
    TRY(ARENA_NEW(&arena, copies, candidate->files.count));
    for (size_t i = 0; i < candidate->files.count; i++) {
        gdbg_status *status = ALLOCATED(copies[i] = path_join(&arena, folder, path_name(candidate->files.items[i])));
        if (!status && path_exists(copies[i]))
            status = status_new(GDBG_ALREADY_EXISTS, "%s has appeared meanwhile", copies[i]);
        if (!status) status = copy_privately(candidate->files.items[i], copies[i]);
        if (!status) continue;
        while (i-- > 0) unlink(copies[i]);
        return status;
    }
    return NULL;
}
