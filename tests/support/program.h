// Runs the real gdbg binary, as a script would. It gets a home and a temporary folder under scratch_path.
#pragma once

#include "tests/support/check.h"

#include <jansson.h>
#include <sys/types.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

#define EXAMPLE_MODEL "examples/classifier.pbtxt"
// The words that train the example model.
#define EXAMPLE "run", EXAMPLE_MODEL, "--init", "init", "--fetch", "loss", "--target", "train"

// Valid until the test program ends.
struct outcome {
    int status; // the exit status, or 128 plus the signal
    const char *out, *err;
    json_t *replies; // an array with each line of `out` parsed, if --json was given
};

const char *program_path(void);

// `input` is its standard input, and may be NULL.
struct outcome program_run(const char *const *words, const char *input);
// Its two halves, given descriptors. The outcome has only the status and `err`, which goes to scratch_path("stderr").
pid_t program_start(const char *const *words, int input, int output);
struct outcome program_wait(pid_t child);

// With --batch --json and an -ex for each command (`commands` may be NULL). Fails the test unless it exits with
// `status` and prints one object for each command.
#define gdbg_json(status, words, commands) program_json(status, words, commands, __FILE__, __LINE__)
json_t *program_json(int status, const char *const *words, const char *const *commands, const char *file, int line);

// The same without --json, which must succeed. Returns its standard output.
#define gdbg_text(words, commands) program_text(words, commands, __FILE__, __LINE__)
const char *program_text(const char *const *words, const char *const *commands, const char *file, int line);

// Follows a path such as "2.tensors.0.name", in which -1 is an array's last. NULL if it leads nowhere.
json_t *json_at(const json_t *root, const char *path);

// Equality in which numbers are compared by value. Either may be NULL.
bool json_same(const json_t *a, const json_t *b);

// What the path leads to must equal `expected`, JSON in which ' stands for "; NULL if nothing may be there. Numbers are
// compared by value.
#define assert_json(root, path, expected) check_json(root, path, expected, __FILE__, __LINE__)
void check_json(const json_t *root, const char *path, const char *expected, const char *file, int line);

// Writes a binary GraphDef or an ONNX file from text as model_of takes it (tests/support/graphs.h), and returns its
// path.
const char *scratch_model(const char *name, const char *text);
// The same for names that the text cannot spell: `renames` has pairs of a word in it and a name of the same length.
const char *scratch_model_renamed(const char *name, const char *text, const char *const *renames);
// The same as a MetaGraphDef with queue runners, each given as "QUEUE CLOSE_OP ENQUEUE_OP...".
const char *scratch_meta_graph(const char *name, const char *text, const char *const *runners);
// Writes an .npz with one array, given as tensor_of takes it, and returns its path.
const char *scratch_feeds(const char *name, const char *tensor);
// Writes a file under scratch_path, and returns its path.
const char *scratch_file(const char *name, const char *contents);
