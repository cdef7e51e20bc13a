// The detail pane's account of one tensor or node.
#pragma once

#include "src/panes/pick.h"

// Fills a pane of that size with the tensor's statistics and, unless they would be slow to read, some elements: those
// round the first NaN or Inf, or else the first. A tall pane gets a histogram too.
void preview_describe(struct shell *shell, struct pick pick, size_t width, size_t height, struct page *page);
// The same for a value that has been measured, with some rows of `notes` after its statistics. Without a value, its
// elements are read from `entry`, which may be NULL.
struct shown_tensor;
MUST_USE gdbg_status *preview_describe_value(struct shell *shell, const struct shown_tensor *shown,
                                             const struct dump_entry *entry, const struct page *notes, size_t width,
                                             size_t height, struct page *page);
// The same for an item of a tree. A fold gets a line on what is inside it, and then its output.
struct folds;
void preview_describe_item(struct shell *shell, const struct folds *folds, size_t index, size_t width, size_t height,
                           struct page *page);
