// `info iterators`: the stages of each tf.data pipeline, and where each has got to.
#pragma once

#include "runtime/exec/session.h"
#include "src/page/page.h"

// `run` is the one whose own iterators are shown too, and may be NULL.
MUST_USE gdbg_status *iterators_view(struct session *session, const struct run *run, struct page *page);
