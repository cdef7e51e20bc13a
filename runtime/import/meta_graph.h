// MetaGraphs: a graph with its saver, signatures and collections.
#pragma once

#include "base/file.h"
#include "proto/meta_graph.pb-c.h"
#include "runtime/graph/model.h"

// Picks a SavedModel's MetaGraph: the one with just these tags ("serve,gpu"); if `tags` is NULL, the one tagged
// `serve`, or else the first.
MUST_USE gdbg_status *meta_graph_choose(struct bytes saved_model, const char *tags, struct bytes *out);

// Imports and links the graph, and adds its signatures and queue runners. `*rest` is the message without its graph,
// unpacked in `arena`. `file` is as for graph_def_import.
MUST_USE gdbg_status *meta_graph_import(struct model *model, struct bytes message, const struct mapped_file *file,
                                        struct arena *arena, Pb__MetaGraphDef **rest);

// Sets model->restore_op and `*path_input` if the MetaGraph has a saver whose nodes are in the graph.
void meta_graph_find_saver(struct model *model, const Pb__MetaGraphDef *meta_graph, struct edge *path_input);

// Adds the startup runs that follow restoring: a SavedModel's init op, or else the initialisers of local variables and
// tables. `folder` is the SavedModel's, for its assets, or NULL.
MUST_USE gdbg_status *meta_graph_add_initialisers(struct model *model, const Pb__MetaGraphDef *meta_graph,
                                                  const char *folder);
