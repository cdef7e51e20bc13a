// What the tests of file formats share. tools/write_format_fixtures.py writes the fixtures, and says what they hold.
#pragma once

#include "runtime/exec/session.h"
#include "runtime/import/load.h"
#include "tests/support/tensors.h"

#define FIXTURE(name) "tests/formats/fixtures/" name
#define OPTIONS(...) (&(struct load_options){__VA_ARGS__})
#define LITERAL(string) ((struct bytes){string, sizeof(string) - 1}) // may hold NULs

// Both write in the scratch folder, making the folders that `name` needs, and return the path.
const char *scratch_bytes(const char *name, struct bytes contents);
const char *scratch_copy(const char *name, const char *source);

// A model that has been loaded and started up.
struct opened {
    struct model *model;
    struct session *session;
};
MUST_USE gdbg_status *opened_try(const char *path, const struct load_options *options, struct opened *out);
struct opened opened_from(const char *path, const struct load_options *options);
void opened_free(struct opened *opened);

// The error of loading and starting up, if any.
MUST_USE gdbg_status *open_failure(const char *path, const struct load_options *options);

// One run with no feeds.
MUST_USE gdbg_status *opened_fetch(const struct opened *opened, const char *name, gdbg_tensor **out);
#define assert_fetches(opened, name, text)                \
    do {                                                  \
        AUTO(gdbg_tensor) fetched_ = NULL;                \
        assert_ok(opened_fetch(opened, name, &fetched_)); \
        assert_tensor_is(fetched_, text);                 \
    } while (0)
