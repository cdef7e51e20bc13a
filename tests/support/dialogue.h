// A session with the real program, written as commands and what each must answer.
#pragma once

#include "tests/support/program.h"

// `expected` is the members of a JSON object, with ' for ", whose keys are paths as json_at takes them:
// "'node': 'loss', 'args.0.value': 2". null means that nothing is there, and a string that starts with ~ is words that
// must be in the one found. A command may fail only if `expected` speaks of its error.
struct exchange {
    const char *command, *expected;
};

// Runs the commands with --batch --json. Returns the replies.
#define dialogue(status, words, ...) \
    check_dialogue(status, words, (const struct exchange[]){__VA_ARGS__, {0}}, __FILE__, __LINE__)
json_t *check_dialogue(int status, const char *const *words, const struct exchange *exchanges, const char *file,
                       int line);
