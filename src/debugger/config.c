#include "src/debugger/config.h"

#include "base/file.h"
#include "base/number.h"
#include "base/suggest.h"
#include "base/user_folder.h"

#include <jansson.h>
#include <strings.h>

const struct setting_def setting_defs[SETTING_COUNT] = {
    {"graph_recursion_depth", false, 20, "How deep `li -r` and `lo -r` go."},
    {"mouse_mode", true, true, "Whether the full-screen interface takes the mouse."},
    {"pager", true, true, "Whether long output waits for a key at each screenful."},
    {"print_elements", false, 2000, "A tensor with more elements is shown by its corners."},
};

static void release_json(json_t **json) { json_decref(*json); }
#define AUTO_JSON __attribute__((cleanup(release_json))) json_t *

// The file's object, which is empty if there is no file.
static gdbg_status *read_file(struct text *path, json_t **out) {
    TRY(user_file_path(USER_CONFIG, "config.json", path));
    json_error_t error;
    bool exists = path_exists(path->data);
    *out = exists ? json_load_file(path->data, 0, &error) : json_object();
    if (json_is_object(*out)) return NULL;
    if (!*out && exists) return INVALID("%s:%d: %s", path->data, error.line, error.text);
    return *out ? INVALID("%s does not hold a JSON object", path->data) : status_no_memory();
}

gdbg_status *config_load(struct config *config) {
    for (int i = 0; i < SETTING_COUNT; i++) config->values[i] = setting_defs[i].fallback;
    SCOPED(text) path = {0};
    AUTO_JSON stored = NULL;
    AUTO(gdbg_status) status = read_file(&path, &stored);
    if (status) return status->code == GDBG_NOT_FOUND ? NULL : STEAL(status);
    for (int i = 0; i < SETTING_COUNT; i++) {
        const json_t *value = json_object_get(stored, setting_defs[i].key);
        if (!value) continue;
        bool fits = setting_defs[i].is_switch ? json_is_boolean(value) : json_integer_value(value) >= 1;
        if (!fits) return INVALID("%s: %s has the wrong kind of value", path.data, setting_defs[i].key);
        config->values[i] = setting_defs[i].is_switch ? json_is_true(value) : json_integer_value(value);
    }
    return NULL;
}

static gdbg_status *parse_switch(const char *text, int64_t *out) {
    static const char *const words[] = {"off", "on", "false", "true", "no", "yes", "0", "1", "f", "t", "n", "y"};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (strcasecmp(text, words[i]) != 0) continue;
        *out = (int64_t)(i % 2);
        return NULL;
    }
    return INVALID("'%s' is neither on nor off", text);
}

// Keys that this version does not know stay in the file.
static gdbg_status *store_setting(const struct setting_def *def, int64_t value) {
    SCOPED(text) path = {0};
    AUTO_JSON stored = NULL;
    TRY(read_file(&path, &stored));
    if (json_object_set_new(stored, def->key, def->is_switch ? json_boolean(value) : json_integer(value)) != 0)
        return status_no_memory();
    TRY(user_folder_create(USER_CONFIG));
    AUTO(new_file) file = NULL;
    TRY(new_file_open(path.data, &file));
    if (json_dumpf(stored, file->stream, JSON_INDENT(2)) != 0 && !ferror(file->stream)) return status_no_memory();
    fputc('\n', file->stream);
    return new_file_commit(file);
}

gdbg_status *config_set(struct config *config, const char *key, const char *value) {
    struct suggestions near = {.wanted = bytes_of(key)};
    for (int i = 0; i < SETTING_COUNT; i++) {
        const struct setting_def *def = &setting_defs[i];
        suggestions_offer(&near, def->key);
        if (strcmp(key, def->key) != 0) continue;
        TRY(status_prefix(def->is_switch ? parse_switch(value, &config->values[i])
                                         : number_parse_int(value, 1, INT32_MAX, &config->values[i]),
                          "%s", key));
        return status_prefix(store_setting(def, config->values[i]), "%s is set for now, but was not saved", key);
    }
    return suggestions_attach(&near, status_new(GDBG_NOT_FOUND, "there is no setting '%s'; see `config show`", key));
}
