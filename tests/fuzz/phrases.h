// Changes a script by whole lines and words, which it learns from the seeds. A change of bytes seldom leaves a command
// that gets past the parser.
#pragma once

#include "base/bytes.h"
#include "tests/fuzz/mutate.h"

void phrases_learn(struct bytes script);

// Appends the changed script to `out`.
void phrases_mutate(struct dice *dice, struct bytes script, struct text *out);
