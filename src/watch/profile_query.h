// Choosing, adding up and sorting the timings of a profile.
#pragma once

#include "src/watch/profile.h"
#include "src/watch/selection.h"

// In seconds, with both ends included.
struct time_interval {
    double low, high;
};
// "<T", "<=T", ">T", ">=T", or "[A,B]" with round brackets for open ends. A time may end in us (the default), ms or s.
// NULL is all of time.
MUST_USE gdbg_status *interval_parse(const char *text, struct time_interval *out);

enum profile_grouping { GROUP_NONE, GROUP_NODE, GROUP_OP, GROUP_SCOPE, GROUP_LINE };
#define PROFILE_GROUPING_NAMES "execution|node|op_type|scope|line"

enum profile_key { BY_START, BY_NODE, BY_OP, BY_OP_TIME, BY_EXEC_TIME, BY_LINE, BY_BYTES };
#define PROFILE_KEY_NAMES "start_time|node|op_type|op_time|exec_time|line|output_bytes"

struct profile_query {
    struct selection selection;
    const struct regex *device, *file; // may be NULL
    int64_t first_line, line_limit;    // first_line <= line < line_limit; 0 for no bound
    struct time_interval op_time, exec_time;
    int grouping;
    int64_t scope_depth;
    int sort_key; // totals have no start: for them BY_START puts the longest op time first
    bool reverse;
};

// An execution or a total. It does not refer to the profile, and so may outlive it.
struct profile_row {
    struct timing timing; // the first execution's, but with the times and bytes of all
    size_t executions;
    const char *group; // NULL for a single execution
};

struct profile_rows {
    struct profile_row *items;
    size_t count;
    struct profile_row total;
};

// The rows are made in `arena`.
MUST_USE gdbg_status *profile_select(const struct profile *profile, const struct session *session,
                                     const struct profile_query *query, struct arena *arena, struct profile_rows *out);
