// `gdbg reduce`: the smallest program that still has the fault, as a capture.
#pragma once

#include "src/debugger/debugger.h"
#include "src/page/page.h"

struct reduce_options {
    const char *folder; // for the capture; it must not exist, or be empty
    const char *check;  // a shell command that fails for a candidate that has the fault; NULL to ask `why`
};

// For failing before a model is opened.
MUST_USE gdbg_status *reduce_options_check(const struct reduce_options *options);

// For a debugger that has not run, and is of no use afterwards. Once a candidate has the fault, Ctrl-C is no error: the
// best so far is written, and `*was_interrupted` is set.
MUST_USE gdbg_status *debugger_reduce(struct debugger *debugger, const struct reduce_options *options,
                                      struct page *page, bool *was_interrupted);
