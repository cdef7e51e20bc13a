#include "runtime/import/capture.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/import/startup.h"
#include "runtime/state/variable.h"
#include "runtime/tensor/convert.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <sys/stat.h>

enum { MOST_LISTED = 10 };

// Finding one

static gdbg_status *has_index(struct arena *arena, const char *folder, bool *out) {
    const char *index = path_join(arena, folder, CAPTURE_INDEX);
    *out = index && path_exists(index);
    return ALLOCATED(index);
}

gdbg_status *capture_locate(struct arena *arena, const char *path, const char **folder) {
    *folder = NULL;
    if (!path_is_folder(path)) {
        bool is_index = strcmp(path_name(path), CAPTURE_INDEX) == 0 && path_exists(path);
        return is_index ? ALLOCATED(*folder = path_folder(arena, path)) : NULL;
    }
    bool found = false;
    TRY(has_index(arena, path, &found));
    if (found) *folder = path;
    return NULL;
}

gdbg_status *capture_locate_within(struct arena *arena, const char *path, const char **folder) {
    struct path_list entries = {0};
    TRY(folder_list(arena, path, "*", &entries));
    SCOPED(text) names = {0};
    size_t count = 0;
    for (size_t i = 0; i < entries.count; i++) {
        bool found = false;
        TRY(has_index(arena, entries.items[i], &found));
        if (!found) continue;
        *folder = entries.items[i];
        if (count <= MOST_LISTED) text_printf(&names, "%s%s", count ? ", " : "", count < MOST_LISTED ? *folder : "...");
        count++;
    }
    return count > 1 ? INVALID("%s: the folder holds %zu captures; name one: %s", path, count, text_string(&names))
                     : NULL;
}

// The index

struct capture_reader {
    struct arena *arena;
    const char *folder, *index_path;
    char *real_folder;
    json_t *index;
    struct model *model;
    struct capture *capture;
};

static void capture_reader_free(struct capture_reader *reader) {
    free(reader->real_folder);
    json_decref(reader->index);
}

// null counts as left out.
static json_t *member(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static gdbg_status *read_string(const struct capture_reader *reader, const json_t *object, const char *key,
                                const char **out) {
    const json_t *value = member(object, key);
    if (!value) return NULL;
    if (!json_is_string(value)) return INVALID("\"%s\" must be a string", key);
    return ALLOCATED(*out = arena_string(reader->arena, bytes_of(json_string_value(value))));
}

// Leaves `*out` as it is if the key is left out.
static gdbg_status *read_strings(const struct capture_reader *reader, const json_t *object, const char *key,
                                 struct name_list *out) {
    const json_t *list = member(object, key);
    if (!list) return NULL;
    if (!json_is_array(list)) return INVALID("\"%s\" must be a list of strings", key);
    out->count = json_array_size(list);
    if (!(out->items = arena_zeroed(reader->arena, out->count, sizeof *out->items))) return status_no_memory();
    for (size_t i = 0; i < out->count; i++) {
        const char *item = json_string_value(json_array_get(list, i));
        if (!item) return INVALID("\"%s\" must be a list of strings", key);
        TRY(ALLOCATED(out->items[i] = arena_string(reader->arena, bytes_of(item))));
    }
    return NULL;
}

static gdbg_status *check_version(const json_t *index) {
    const char *format = json_string_value(member(index, "format"));
    if (!format || strcmp(format, CAPTURE_FORMAT) != 0)
        return INVALID("this is no capture of gdbg's: \"format\" is not \"" CAPTURE_FORMAT "\"");
    int64_t version = json_integer_value(member(index, "version"));
    if (version < 1) return INVALID("\"version\" must be a whole number from 1");
    if (version <= CAPTURE_VERSION) return NULL;
    return status_new(GDBG_UNIMPLEMENTED,
                      "the capture is of version %" PRId64 ", and this gdbg reads up to version %d; use a newer gdbg",
                      version, CAPTURE_VERSION);
}

static gdbg_status *open_index(struct capture_reader *reader) {
    TRY(ALLOCATED(reader->index_path = path_join(reader->arena, reader->folder, CAPTURE_INDEX)));
    if (!(reader->real_folder = realpath(reader->folder, NULL))) return status_errno(errno, "%s", reader->folder);
    AUTO(mapped_file) file = NULL;
    TRY(mapped_file_open(reader->index_path, &file));
    if (!file->bytes.size) return INVALID("%s: the file is empty", reader->index_path);
    json_error_t error;
    reader->index = json_loadb(file->bytes.data, file->bytes.size, JSON_REJECT_DUPLICATES, &error);
    if (!reader->index && json_error_code(&error) == json_error_out_of_memory) return status_no_memory();
    if (!reader->index) return INVALID("%s:%d: %s", reader->index_path, error.line, error.text);
    return mapped_file_check(file, status_prefix(check_version(reader->index), "%s", reader->index_path));
}

// A capture may come from anyone, so it is given no file but its own, whether by `..` or by a link.
static gdbg_status *read_path(const struct capture_reader *reader, const json_t *object, const char *key,
                              const char **out) {
    const char *name = NULL;
    TRY(read_string(reader, object, key, &name));
    if (!name) return NULL;
    TRY(ALLOCATED(*out = path_join(reader->arena, reader->folder, name)));
    AUTO_FREE char *real = *name == '/' ? NULL : realpath(*out, NULL);
    if (!real && *name != '/') return status_errno(errno, "\"%s\": %s", key, *out);
    size_t length = strlen(reader->real_folder);
    if (!real || strncmp(real, reader->real_folder, length) != 0 || (length > 1 && real[length] != '/'))
        return INVALID("\"%s\": '%s' does not lie within the capture's folder", key, name);
    struct stat info;
    if (stat(real, &info) != 0 || !S_ISREG(info.st_mode)) return INVALID("\"%s\": %s is not a file", key, *out);
    return reader->model ? input_files_add(&reader->model->files, *out, INPUT_MODEL) : NULL;
}

gdbg_status *capture_model_path(struct arena *arena, const char *folder, const char **out) {
    SCOPED(capture_reader) reader = {arena, folder};
    TRY(open_index(&reader));
    *out = NULL;
    TRY(status_prefix(read_path(&reader, reader.index, "model", out), "%s", reader.index_path));
    return *out ? NULL : INVALID("%s: \"model\" is missing", reader.index_path);
}

// Names

static gdbg_status *check_tensors(const struct model *model, struct name_list names) {
    for (size_t i = 0; i < names.count; i++) TRY(capture_find_tensor(model, names.items[i], &(struct edge){0}));
    return NULL;
}

static gdbg_status *read_tensor_name(const struct capture_reader *reader, const json_t *object, const char *key,
                                     const char **out) {
    TRY(read_string(reader, object, key, out));
    return status_prefix(check_tensors(reader->model, (struct name_list){out, *out != NULL}), "\"%s\"", key);
}

static gdbg_status *read_request(const struct capture_reader *reader, const json_t *object, struct capture_run *run) {
    TRY(read_strings(reader, object, "fetches", &run->fetches));
    TRY(status_prefix(check_tensors(reader->model, run->fetches), "\"fetches\""));
    TRY(read_strings(reader, object, "targets", &run->targets));
    for (size_t i = 0; i < run->targets.count; i++)
        TRY(status_prefix(model_find_node(reader->model, run->targets.items[i], &(const struct node *){NULL}),
                          "\"targets\""));
    return NULL;
}

static bool lists_equal(struct name_list a, struct name_list b) {
    for (size_t i = 0; a.count == b.count && a.items != b.items && i < a.count; i++) {
        if (strcmp(a.items[i], b.items[i]) != 0) return false;
    }
    return a.count == b.count;
}

static int compare_bindings(const void *a, const void *b) {
    return strcmp(((const struct binding *)a)->key, ((const struct binding *)b)->key);
}

static gdbg_status *read_keys(const struct capture_reader *reader) {
    json_t *keys = member(reader->index, "keys"), *name = NULL;
    if (keys && !json_is_object(keys)) return INVALID("it must be an object");
    if (!json_object_size(keys)) return NULL;
    struct signature signature = {"capture"};
    TRY(ARENA_NEW(reader->arena, signature.inputs, json_object_size(keys)));
    TRY(ARENA_NEW(reader->arena, signature.outputs, json_object_size(keys)));
    const char *key = NULL;
    json_object_foreach(keys, key, name) {
        if (!json_is_string(name)) return INVALID("\"%s\" must be a string", key);
        struct binding binding = {arena_string(reader->arena, bytes_of(key)), .shape.rank = SHAPE_UNKNOWN};
        TRY(ALLOCATED(binding.key));
        TRY(capture_find_tensor(reader->model, json_string_value(name), &binding.tensor));
        if (node_is_model_input(binding.tensor.node))
            signature.inputs[signature.input_count++] = binding;
        else
            signature.outputs[signature.output_count++] = binding;
    }
    qsort(signature.inputs, signature.input_count, sizeof *signature.inputs, compare_bindings);
    qsort(signature.outputs, signature.output_count, sizeof *signature.outputs, compare_bindings);
    reader->model->signature = arena_copy(reader->arena, &signature, 1, sizeof signature);
    return ALLOCATED(reader->model->signature);
}

// A list that is left out is empty.
static gdbg_status *find_list(const struct capture_reader *reader, const char *key, const json_t **out, size_t *count) {
    *out = member(reader->index, key);
    if (*out && !json_is_array(*out)) return INVALID("it must be a list");
    *count = json_array_size(*out);
    return NULL;
}

static gdbg_status *read_flag(const json_t *object, const char *key, bool *out) {
    const json_t *value = member(object, key);
    if (value && !json_is_boolean(value)) return INVALID("\"%s\" must be true or false", key);
    *out = json_is_true(value);
    return NULL;
}

static gdbg_status *read_parameters(const struct capture_reader *reader) {
    struct capture *capture = reader->capture;
    const json_t *list = NULL;
    TRY(find_list(reader, "parameters", &list, &capture->parameter_count));
    TRY(ARENA_NEW(reader->arena, capture->parameters, capture->parameter_count));
    for (size_t i = 0; i < capture->parameter_count; i++) {
        struct capture_parameter *parameter = &capture->parameters[i];
        const json_t *object = json_array_get(list, i);
        TRY(read_string(reader, object, "name", &parameter->name));
        TRY(read_tensor_name(reader, object, "value", &parameter->value));
        TRY(read_tensor_name(reader, object, "gradient", &parameter->gradient));
        TRY(read_flag(object, "learns_otherwise", &parameter->learns_otherwise));
        const json_t *largest = member(object, "first_largest");
        if (largest && !json_is_number(largest)) return INVALID("\"first_largest\" must be a number");
        parameter->first_largest = largest ? json_number_value(largest) : NAN;
        if (!parameter->name || !parameter->value) return INVALID("each needs a \"name\" and a \"value\"");
    }
    return NULL;
}

static gdbg_status *read_loop_faults(const struct capture_reader *reader) {
    struct capture *capture = reader->capture;
    const json_t *list = NULL;
    TRY(find_list(reader, "loop_faults", &list, &capture->loop_fault_count));
    TRY(ARENA_NEW(reader->arena, capture->loop_faults, capture->loop_fault_count));
    for (size_t i = 0; i < capture->loop_fault_count; i++) {
        struct capture_loop_fault *fault = &capture->loop_faults[i];
        const json_t *object = json_array_get(list, i);
        TRY(read_string(reader, object, "finding", &fault->finding));
        TRY(read_tensor_name(reader, object, "tensor", &fault->tensor));
        TRY(read_string(reader, object, "evidence", &fault->evidence));
        TRY(read_string(reader, object, "remedy", &fault->remedy));
        TRY(read_flag(object, "is_note", &fault->is_note));
        if (!fault->finding || !fault->tensor || !fault->evidence || !fault->remedy)
            return INVALID("each needs a \"finding\", a \"tensor\", \"evidence\" and a \"remedy\"");
    }
    return NULL;
}

// Arrays

// `like` is a file that probably has the same keys, which are then kept once.
static gdbg_status *read_file(const struct capture_reader *reader, const json_t *object, const char *key,
                              const struct capture_file *like, struct capture_file *out) {
    TRY(read_path(reader, object, key, &out->path));
    if (!out->path) return NULL;
    out->stamp = file_stamp_of(out->path);
    SCOPED(named_tensors) listed = {0};
    TRY(npz_list(out->path, &listed));
    bool is_alike = like && like->keys.count == listed.list.count;
    for (size_t i = 0; is_alike && i < listed.list.count; i++)
        is_alike = strcmp(like->keys.items[i], listed.list.items[i].name) == 0;
    if (is_alike) {
        out->keys = like->keys;
        return NULL;
    }
    out->keys.count = listed.list.count;
    out->keys.items = arena_zeroed(reader->arena, out->keys.count, sizeof *out->keys.items);
    if (!out->keys.items) return status_no_memory();
    for (size_t i = 0; i < out->keys.count; i++)
        TRY(ALLOCATED(out->keys.items[i] = arena_string(reader->arena, bytes_of(listed.list.items[i].name))));
    return status_prefix(check_tensors(reader->model, out->keys), "%s", out->path);
}

gdbg_status *capture_file_read(const struct capture_file *file, struct named_tensors *out) {
    if (!file->path) return NULL;
    size_t before = out->list.count;
    TRY(npz_read(file->path, out));
    struct file_stamp now = file_stamp_of(file->path);
    if (now.inode == file->stamp.inode && now.size == file->stamp.size && now.modified == file->stamp.modified &&
        out->list.count - before == file->keys.count)
        return NULL;
    return status_new(GDBG_FAILED_PRECONDITION, "%s has changed since the capture was opened", file->path);
}

static gdbg_status *find_variable_node(const struct model *model, const char *name, const struct node **out) {
    struct edge tensor = {0};
    TRY(capture_find_tensor(model, name, &tensor));
    *out = tensor.node;
    if (node_is_variable(tensor.node) && !tensor.node->defect) return NULL;
    return INVALID("'%s' (%s) is not a variable", name, tensor.node->op->name);
}

gdbg_status *capture_variable(const struct model *model, const struct named_tensor *array,
                              struct stored_variable *out) {
    TRY(find_variable_node(model, array->name, &out->node));
    const gdbg_tensor *given = array->tensor;
    enum dtype dtype = attr_type(out->node, "dtype");
    const struct shape *shape = attr_shape(out->node, "shape");
    bool fits = given->dtype == dtype || (dtype_is_numeric(dtype) && dtype_kind(given->dtype) == dtype_kind(dtype));
    if (!fits || !shape_compatible(shape, &given->shape)) {
        return INVALID("the variable '%s' is %s %s, and its array is %s %s", array->name, dtype_name(dtype),
                       SHAPE_TEXT(shape), dtype_name(given->dtype), SHAPE_TEXT(&given->shape));
    }
    return tensor_convert(array->tensor, dtype, &out->value);
}

static gdbg_status *read_state(const struct capture_reader *reader) {
    struct capture_file file = {0};
    TRY(read_file(reader, reader->index, "state", NULL, &file));
    SCOPED(named_tensors) arrays = {0};
    TRY(capture_file_read(&file, &arrays));
    for (size_t i = 0; i < arrays.list.count; i++) {
        struct stored_variable stored = {0};
        TRY(status_prefix(capture_variable(reader->model, &arrays.list.items[i], &stored), "%s", file.path));
        TRY(model_keep_tensor(reader->model, stored.value));
        TRY(VEC_PUSH(&reader->model->stored_variables, stored));
    }
    return NULL;
}

static gdbg_status *read_init(const struct capture_reader *reader) {
    struct name_list names = {0};
    TRY(read_strings(reader, reader->index, "init", &names));
    for (size_t i = 0; i < names.count; i++) {
        const struct node *node = NULL;
        TRY(status_prefix(model_find_node(reader->model, names.items[i], &node), "\"init\""));
        const char *purpose = arena_printf(reader->arena, "running %s", node->name);
        TRY(ALLOCATED(purpose));
        TRY(startup_add(reader->model, &(struct startup_draft){.targets = {&node, 1}}, purpose, false));
    }
    return NULL;
}

// Runs

static bool are_of_a_kind(const struct capture_run *a, const struct capture_run *b) {
    return lists_equal(a->fetches, b->fetches) && lists_equal(a->targets, b->targets) &&
           lists_equal(a->feeds.keys, b->feeds.keys) && lists_equal(a->recorded.keys, b->recorded.keys);
}

static gdbg_status *read_run(const struct capture_reader *reader, const json_t *object,
                             const struct capture_run *previous, struct capture_run *run) {
    if (!json_is_object(object)) return INVALID("it must be an object");
    const json_t *step = member(object, "step");
    int64_t least = previous ? (int64_t)previous->step : 1;
    if (step && json_integer_value(step) < least)
        return INVALID("\"step\" must be a whole number from %" PRId64, least);
    run->step = step ? (uint64_t)json_integer_value(step) : previous ? previous->step + 1 : 1;
    TRY(read_request(reader, object, run));
    TRY(read_file(reader, object, "feeds", previous ? &previous->feeds : NULL, &run->feeds));
    TRY(read_file(reader, object, "recorded", previous ? &previous->recorded : NULL, &run->recorded));
    TRY(read_file(reader, object, "state", previous ? &previous->state : NULL, &run->state));
    for (size_t i = 0; i < run->state.keys.count; i++)
        TRY(status_prefix(find_variable_node(reader->model, run->state.keys.items[i], &(const struct node *){NULL}),
                          "%s", run->state.path));
    return read_string(reader, object, "error", &run->error);
}

static gdbg_status *read_runs(const struct capture_reader *reader) {
    struct capture *capture = reader->capture;
    struct capture_run usual = {0};
    TRY(read_request(reader, reader->index, &usual));
    const json_t *list = member(reader->index, "runs");
    capture->run_count = json_array_size(list);
    if (!capture->run_count) return INVALID("\"runs\" must be a list of at least one run");
    TRY(ARENA_NEW(reader->arena, capture->runs, capture->run_count));
    AUTO_VEC(const struct capture_run *) firsts = {0};
    for (size_t i = 0; i < capture->run_count; i++) {
        struct capture_run *run = &capture->runs[i];
        *run = usual;
        TRY(interrupt_check());
        TRY(status_prefix(read_run(reader, json_array_get(list, i), i ? run - 1 : NULL, run), "run %zu", i + 1));
        while (run->kind < firsts.count && !are_of_a_kind(firsts.items[run->kind], run)) run->kind++;
        if (run->kind == firsts.count) TRY(VEC_PUSH(&firsts, run));
    }
    capture->kind_count = firsts.count;
    return NULL;
}

static gdbg_status *read_replicas(const struct capture_reader *reader) {
    struct capture *capture = reader->capture;
    const json_t *list = NULL;
    TRY(find_list(reader, "replicas", &list, &capture->replica_count));
    TRY(ARENA_NEW(reader->arena, capture->replicas, capture->replica_count));
    for (size_t i = 0; i < capture->replica_count; i++) {
        struct capture_replica *replica = &capture->replicas[i];
        TRY(read_string(reader, json_array_get(list, i), "name", &replica->name));
        TRY(read_string(reader, json_array_get(list, i), "device", &replica->device));
        if (!replica->name || !replica->device) return INVALID("each needs a \"name\" and a \"device\"");
    }
    return NULL;
}

static gdbg_status *read_capture(const struct capture_reader *reader) {
    struct capture *capture = reader->capture;
    TRY(status_prefix(read_keys(reader), "\"keys\""));
    TRY(read_tensor_name(reader, reader->index, "loss", &capture->loss));
    TRY(status_prefix(read_parameters(reader), "\"parameters\""));
    TRY(status_prefix(read_loop_faults(reader), "\"loop_faults\""));
    TRY(read_string(reader, reader->index, "replica", &capture->replica));
    TRY(status_prefix(read_replicas(reader), "\"replicas\""));
    TRY(read_strings(reader, reader->index, "notes", &capture->notes));
    for (size_t i = 0; i < capture->notes.count; i++)
        TRY(model_add_notice(reader->model, "%s", capture->notes.items[i]));
    TRY(read_init(reader));
    TRY(read_file(reader, reader->index, "feeds", NULL, &capture->feeds));
    TRY(read_runs(reader));
    return read_state(reader);
}

gdbg_status *capture_import(struct model *model, const char *folder) {
    SCOPED(capture_reader) reader = {&model->arena, folder, .model = model};
    TRY(open_index(&reader));
    TRY(input_files_add(&model->files, reader.index_path, INPUT_MODEL));
    TRY(ARENA_NEW(&model->arena, reader.capture, 1));
    TRY(ALLOCATED(reader.capture->folder = arena_string(&model->arena, bytes_of(folder))));
    TRY(status_prefix(read_capture(&reader), "%s", reader.index_path));
    model->capture = reader.capture;
    return NULL;
}
