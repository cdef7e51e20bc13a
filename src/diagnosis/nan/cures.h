// Tests advice before it is given: the runs are done again with one thing changed, to see whether they stay finite.
#pragma once

#include "src/diagnosis/nan/cause.h"
#include "src/diagnosis/nan/data_source.h"

struct cure {
    enum cure_kind {
        CURE_ROW,   // a neighbour is fed in place of a row
        CURE_RATE,  // a number that scales the updates is a tenth as large
        CURE_FLOOR, // an operand is kept away from 0, or above it
    } kind;
    int64_t row;
    struct edge tensor;   // that number, or that operand
    resource_id variable; // if the number is a variable's
    bool is_variable, keeps_sign;
    double number; // the rate as it was, or the floor

    enum { CURE_HOLDS, CURE_FAILS, CURE_OUT_OF_TIME } outcome;
    uint64_t first_run, last_run; // that were tried; it fails in the last
};

enum { MOST_CURES = 3 };

struct cures {
    struct cure items[MOST_CURES];
    size_t count;
};

struct cure_query {
    struct driver *driver;
    const struct cause *cause;
    const struct data_source *source;
    const struct trace *trace; // of the run in which the harm showed
    double seconds;            // for all the trials
};

// Belongs on a side trip. It leaves no trace in the history, and repeats no printing or saving.
MUST_USE gdbg_status *try_cures(const struct cure_query *query, struct cures *out);
