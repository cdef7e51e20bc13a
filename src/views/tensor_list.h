// A table of dumped tensors, drawn only where it is read.
#pragma once

#include "src/debugger/lookup.h"
#include "src/page/page.h"

enum sort_key { SORT_TIME, SORT_SIZE, SORT_OP, SORT_NAME };
#define SORT_KEY_NAMES "timestamp|dump_size|op_type|tensor_name"

struct tensor_query {
    const struct filter *filter; // may be NULL
    struct selection selection;
    int sort_key;
    bool reverse;
};

// The entries of the current run's dump that the query asks for.
MUST_USE gdbg_status *tensor_list_select(struct debugger *debugger, const struct tensor_query *query, index_list *out);

// Adds a heading and a row for each of the first `count` of `entries`. With `numbered`, rows start with their number
// for `pt -n`.
MUST_USE gdbg_status *tensor_list_view(struct debugger *debugger, const index_list *entries, size_t count, size_t width,
                                       bool numbered, struct page *page);

// For someone at a terminal. If the list has more than `most_whole` rows and is too wide, its names are shortened and
// its columns fitted, so that no row wraps. Otherwise it is as tensor_list_view has it.
MUST_USE gdbg_status *tensor_list_fitted_view(struct debugger *debugger, const index_list *entries, size_t width,
                                              size_t most_whole, struct page *page);

// The data of TOPIC_TENSORS: a choice among a dump's entries.
struct tensors_topic {
    const struct dump *dump;
    const size_t *entries;
    size_t count;
    const char *filter; // the name of the one that they pass, or NULL
    int sort_key;
    bool reverse;
};

// Completes `topic`, of which the kind and the news are given, and makes it the page's.
MUST_USE gdbg_status *tensor_list_set_topic(struct debugger *debugger, const struct tensor_query *query,
                                            const index_list *entries, struct topic topic, struct page *page);

// The member `tensors`.
void tensor_list_json(const struct dump *dump, const index_list *entries, struct json *json);
