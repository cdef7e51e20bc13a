// What pages say of a capture. Each function does nothing for any other model.
#pragma once

#include "src/page/page.h"
#include "src/replay/fidelity.h"

// For `gdbg show`.
void capture_view(const struct model *model, struct page *page);

// The replica on which an answer's node ran; `node` may be NULL. In JSON, `replica`.
void replica_view(const struct model *model, const struct node *node, struct page *page);

// How far the replay has been true to the framework. In JSON, `replay`.
void fidelity_view(const struct model *model, const struct fidelity *fidelity, struct page *page);

// For a replay in which nothing was found: what went wrong in the framework all the same. In JSON, `unexplained`.
void recorded_fault_view(const struct model *model, const struct departure *fault, struct page *page);
