// The ops of a saver. Those that restore read either kind of checkpoint.
#include "runtime/kernels/checkpoints/checkpoints.h"

#include "base/file.h"
#include "runtime/checkpoint/checkpoint.h"
#include "runtime/checkpoint/paths.h"
#include "runtime/checkpoint/save.h"
#include "runtime/checkpoint/writer.h"
#include "runtime/state/file_log.h"

#include <inttypes.h>
#include <unistd.h>

// Saving and restoring take a path, the tensors' names, and in most ops their slices.
enum { PATH, NAMES, SLICES };
enum { HAS_SLICES = 1, WRITES_BUNDLE = 2 };

static gdbg_status *path_of(const struct kernel_call *call, struct bytes string, const char **out) {
    if (string.size && memchr(string.data, '\0', string.size)) return INVALID("a path cannot hold a NUL byte");
    return ALLOCATED(*out = arena_string(call->scratch, string));
}

static gdbg_status *input_path(const struct kernel_call *call, int input, const char **out) {
    struct bytes string = {0};
    TRY(kernel_string(call, input, &string));
    return path_of(call, string, out);
}

static int first_tensor_input(const struct kernel_call *call) {
    return call->def->variant & HAS_SLICES ? SLICES + 1 : NAMES + 1;
}

static gdbg_status *expect_one_each(const struct kernel_call *call, int tensor_count) {
    for (int input = NAMES; input < first_tensor_input(call); input++) {
        if (call->in[input]->count == (size_t)tensor_count) continue;
        return INVALID("%s has %zu elements, but there are %d tensors", kernel_input_name(call, input),
                       call->in[input]->count, tensor_count);
    }
    return NULL;
}

static struct bytes string_at(const struct kernel_call *call, int input, int index) {
    return input < first_tensor_input(call) ? ((const struct bytes *)call->in[input]->data)[index] : bytes_of("");
}

gdbg_status *checkpoint_log_parts(const struct kernel_call *call, const char *prefix) {
    struct file_log *log = call->env->file_log;
    struct path_list parts = {0};
    if (log) TRY(checkpoint_list_parts(call->scratch, prefix, &parts));
    for (size_t i = 0; i < parts.count; i++) {
        AUTO(mapped_file) part = NULL;
        AUTO(gdbg_status) failure = file_log_open(log, call->env->replaying, parts.items[i], &part);
        if (failure && (log->refusal || failure->code == GDBG_RESOURCE_EXHAUSTED)) return STEAL(failure);
    }
    return NULL;
}

static gdbg_status *restore_compute(struct kernel_call *call) {
    const char *prefix = NULL;
    TRY(input_path(call, PATH, &prefix));
    TRY(expect_one_each(call, call->out_count));
    TRY(checkpoint_log_parts(call, prefix));
    AUTO(checkpoint) checkpoint = NULL;
    TRY(checkpoint_open(prefix, &checkpoint));
    for (int i = 0; i < call->out_count; i++) {
        struct checkpoint_request request = {string_at(call, NAMES, i), string_at(call, SLICES, i),
                                             call->out_ports[i].dtype};
        TRY(checkpoint_read(checkpoint, &request, &call->out[i]));
    }
    return NULL;
}

// A saver may write over the checkpoint that it restored, as it does in TensorFlow.
static gdbg_status *guard_inputs(const struct kernel_call *call, const char *path) {
    const struct input_files *inputs = call->env->inputs;
    unsigned roles = INPUT_MODEL | INPUT_FEED | INPUT_SCRIPT;
    if (!inputs) return NULL;
    return call->def->variant & WRITES_BUNDLE ? checkpoint_guard_inputs(inputs, path, roles)
                                              : input_files_guard(inputs, path, roles);
}

static gdbg_status *save_compute(struct kernel_call *call) {
    const char *path = NULL;
    int first = first_tensor_input(call), count = call->in_count - first;
    TRY(input_path(call, PATH, &path));
    TRY(expect_one_each(call, count));
    TRY(guard_inputs(call, path));
    struct checkpoint_item *items = NULL;
    TRY(SCRATCH(call, items, count));
    for (int i = 0; i < count; i++) {
        TRY(checkpoint_item_make(string_at(call, NAMES, i), string_at(call, SLICES, i), call->in[first + i],
                                 &items[i]));
    }
    return call->def->variant & WRITES_BUNDLE ? checkpoint_write_bundle(path, items, (size_t)count)
                                              : checkpoint_write_single_file(path, items, (size_t)count);
}

// Only a folder that is now empty goes.
static gdbg_status *remove_folders(const struct kernel_call *call, const char *const *prefixes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *folder = path_folder(call->scratch, prefixes[i]);
        TRY(ALLOCATED(folder));
        rmdir(folder);
    }
    return NULL;
}

struct merge_params {
    bool allow_missing_files, delete_old_dirs;
};

static gdbg_status *merge_prepare(struct kernel_setup *setup) {
    struct merge_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->allow_missing_files = attr_bool(setup->node, "allow_missing_files");
    params->delete_old_dirs = attr_bool(setup->node, "delete_old_dirs");
    return NULL;
}

static gdbg_status *merge_compute(struct kernel_call *call) {
    const struct merge_params *params = call->params;
    const char *prefix = NULL, **sources = NULL;
    TRY(kernel_expect_rank(call, 0, 1));
    TRY(kernel_expect_rank(call, 1, 0));
    TRY(input_path(call, 1, &prefix));
    TRY(SCRATCH(call, sources, call->in[0]->count));
    bool may_be_missing = params->allow_missing_files;
    size_t count = 0;
    for (size_t i = 0; i < call->in[0]->count; i++) {
        TRY(path_of(call, ((const struct bytes *)call->in[0]->data)[i], &sources[count]));
        const char *index = checkpoint_index_path(call->scratch, sources[count]);
        TRY(ALLOCATED(index));
        if (path_exists(index))
            count++;
        else if (!may_be_missing)
            return INVALID("there is no checkpoint %s to merge", sources[count]);
    }
    if (!count) return INVALID("there are no checkpoints to merge");
    TRY(checkpoint_merge_bundles(sources, count, prefix));
    return params->delete_old_dirs ? remove_folders(call, sources, count) : NULL;
}

// The name of one shard, or with no input for its number, a pattern that matches them all.
static gdbg_status *sharded_name_compute(struct kernel_call *call) {
    for (int i = 0; i < call->in_count; i++) TRY(kernel_expect_rank(call, i, 0));
    const struct bytes *base = call->in[0]->data;
    SCOPED(text) name = {0};
    text_append(&name, base->data, base->size);
    if (call->in_count == 3)
        text_printf(&name, "-%05" PRId32, *(const int32_t *)call->in[1]->data);
    else
        text_add(&name, "-?????");
    text_printf(&name, "-of-%05" PRId32, *(const int32_t *)call->in[call->in_count - 1]->data);
    TRY(text_status(&name));
    return kernel_output_from(call, 0, SCALAR_SHAPE, (struct bytes[]){text_bytes(&name)});
}

const struct kernel_def checkpoint_kernels[] = {
    {"Restore", DT_ANY, restore_compute},
    {"RestoreSlice", DT_ANY, restore_compute, .variant = HAS_SLICES},
    {"RestoreV2", DT_ANY, restore_compute, .variant = HAS_SLICES},
    {"Save", DT_ANY, save_compute},
    {"SaveSlices", DT_ANY, save_compute, .variant = HAS_SLICES},
    {"SaveV2", DT_ANY, save_compute, .variant = HAS_SLICES | WRITES_BUNDLE},
    {"MergeV2Checkpoints", DT_ANY, merge_compute, merge_prepare},
    {"ShardedFilename", DT_ANY, sharded_name_compute},
    {"ShardedFilespec", DT_ANY, sharded_name_compute},
    {0},
};
