#include "tests/support/dialogue.h"

#include "base/text.h"

static bool matches(const json_t *found, const json_t *wanted) {
    if (json_is_null(wanted)) return !found;
    const char *words = json_string_value(wanted);
    if (words && words[0] == '~') return json_is_string(found) && strstr(json_string_value(found), words + 1);
    return json_same(found, wanted);
}

// Returns the first path that does not hold what it should, or NULL.
static const char *find_mismatch(const json_t *reply, json_t *expected) {
    bool expects_error = false;
    const char *path = NULL;
    json_t *wanted = NULL;
    json_object_foreach(expected, path, wanted) {
        if (!matches(json_at(reply, path), wanted)) return path;
        expects_error |= bytes_start_with(bytes_of(path), bytes_of("error"));
    }
    return !expects_error && json_at(reply, "error") ? "error" : NULL;
}

json_t *check_dialogue(int status, const char *const *words, const struct exchange *exchanges, const char *file,
                       int line) {
    enum { MOST_EXCHANGES = 64 };
    const char *commands[MOST_EXCHANGES + 1] = {0};
    for (size_t i = 0; exchanges[i].command; i++) {
        assert_true(i < MOST_EXCHANGES);
        commands[i] = exchanges[i].command;
    }
    json_t *replies = program_json(status, words, commands, file, line);
    for (size_t i = 0; commands[i]; i++) {
        SCOPED(text) text = {0};
        text_printf(&text, "{%s}", exchanges[i].expected ? exchanges[i].expected : "");
        assert_ok(text_status(&text));
        for (char *quote = strchr(text.data, '\''); quote; quote = strchr(quote, '\'')) *quote = '"';
        json_auto_t *expected = json_loads(text.data, 0, NULL);
        if (!expected) check_failed(file, line, "not JSON: %s", text.data);
        const char *path = find_mismatch(json_array_get(replies, i), expected);
        if (path) {
            check_failed(file, line, "command %zu, `%s`, differs at %s from %s:\n%.3000s", i + 1, commands[i], path,
                         text.data, json_dumps(json_array_get(replies, i), 0));
        }
    }
    return replies;
}
