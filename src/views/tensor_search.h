// Narrows a list of tensors by one word, which may mean several things.
#pragma once

#include "src/debugger/lookup.h"

// Keeps the entries that fit the first reading of `word` that fits any of the dump's: an op, a layer, a piece of a name
// or an op, a regex. `*reading` gets words to go before it in a heading.
MUST_USE gdbg_status *tensor_search(const struct dump *dump, const char *word, index_list *entries,
                                    const char **reading);
