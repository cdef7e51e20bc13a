// What `run` is asked to do.
#pragma once

#include "src/job/data_pass.h"
#include "src/watch/filter.h"
#include "src/watch/selection.h"

struct run_order {
    int64_t times; // 0: once, or with a filter until it passes
    const struct filter *filter;
    struct selection selection; // what is dumped, and tested; `excluded` spares nodes the test only
    bool unwatched, profiled;
    struct data_pass *pass; // if not NULL, the runs go on past `times` while it is unfinished
};
