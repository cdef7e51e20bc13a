// The parts of a job that gdbg chooses when the user does not: its outputs, and values for its inputs.
#pragma once

#include "src/job/job.h"

// What a suggested --fetch, --target or --feed must end with, since it would turn off the other choices.
static inline const char *job_flag_to_keep_choices(const struct job *job) { return job->automatic ? " --make-up" : ""; }

MUST_USE gdbg_status *job_choose_outputs(struct job *job, struct session *session);

// For an automatic job: feeds the inputs that it needs and lacks. Where the graph decodes data from outside, what would
// come of that is fed, since no made-up bytes would decode.
MUST_USE gdbg_status *job_make_up_feeds(struct job *job, const struct model *model);
// Feeds the outputs of a node that reads an iterator, and drops the made-up values that only its pipeline needed.
MUST_USE gdbg_status *job_do_without(struct job *job, const struct model *model, const struct node *reader);
// The nodes of the main graph that the job runs.
MUST_USE gdbg_status *job_find_needs(const struct job *job, const struct model *model, node_list *out);
// Feeds the value that suits any tensor of that dtype.
MUST_USE gdbg_status *job_feed_filler(struct job *job, struct edge tensor, const struct shape *shape);
// Makes up one value, or replaces it. In an ONNX model the other made-up inputs follow its named dimensions.
MUST_USE gdbg_status *job_make_up_feed(struct job *job, struct edge tensor, const struct shape *shape);

// Where the graph leaves a made-up shape open, or has several outputs, finds by trial runs a choice that works. The
// session must be initialised, and is left as it was. If nothing works, the job keeps what got furthest.
MUST_USE gdbg_status *job_fit_choices(struct job *job, struct session *session);

// Says what was chosen and how to change it, leaving out what `earlier` (which may be NULL) had already.
void job_announce_choices(const struct job *job, const struct job *earlier, const struct model *model,
                          const struct notifier *notifier);

// The flags that fetch those tensors and train, with whatever else that takes made up.
void write_training_flags(const edge_list *fetches, const struct node *training, struct text *out);
