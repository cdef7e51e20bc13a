// What the user asked of a debugging session. Strings are borrowed and outlive it.
#pragma once

#include "base/vec.h"
#include "runtime/import/load.h"

#define DEFAULT_DUMP_LIMIT ((uint64_t)4 << 30)
#define DEFAULT_HISTORY_LIMIT ((uint64_t)1 << 30)

typedef VEC(const char *) string_list;

struct debugger_options {
    const char *path;         // of the model, or of a dump root
    const char *const *roots; // if there are several: `path` and those of the job's other processes
    size_t root_count;
    struct load_options load;
    string_list fetches, targets, inits;
    string_list feeds;      // "T=VALUE"
    string_list feed_files; // .npz
    string_list filters;    // "NAME=EXPR"
    string_list sets;       // "VARIABLE=EXPR"
    const char *precision;  // the float type to run in; NULL for the model's own
    int64_t minibatch;      // 0: feed whole arrays
    int64_t runs;           // 0: no limit
    int64_t seed, threads;
    const char *dump_root;
    uint64_t dump_limit, history_limit;
    const char *thread_filter;
    const char *usage_log;
    const char *device; // NULL for the CPU
    bool log_device_placement;
    bool keep_dumps, no_queue_runners, allow_writes;
    bool skips_unknown_feeds; // since they are another model's
    bool makes_up;            // what is missing, even if a fetch, target or feed is given
    bool makes_nothing_up;    // even if no fetch, target or feed is given
    bool remembers_fetches;   // for --out
    bool plain;               // the runs will never be looked at again, so no history is kept
    bool json;                // pages need their JSON form
};
