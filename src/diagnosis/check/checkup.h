// What is measured of the runs, live or dumped, for the rules to judge. A few figures are taken in every run, so that
// one bad batch is not missed; all the others only in the runs that are examined, so that checking costs little.
#pragma once

#include "runtime/exec/session.h"
#include "src/diagnosis/check/measures.h"
#include "src/diagnosis/check/network.h"
#include "src/diagnosis/check/report.h"

// Why a tensor is looked at in every run.
enum {
    DUTY_GUARD = 1 << 0,      // an op that could hide a NaN or Inf takes it
    DUTY_GUARD_MASK = 1 << 1, // a softmax does, to which -inf is a mask
    DUTY_GUARD_TEST = 1 << 2, // a test for NaN or Inf does
    DUTY_SIZE = 1 << 3,       // it is a layer's result, or a loop's state
    DUTY_UNITS = 1 << 4,      // it is a ReLU's
    DUTY_LOSS = 1 << 5,
    DUTY_WEIGHT = 1 << 6, // a trained weight that is fed
    DUTIES_OF_EVERY_RUN = (1 << 7) - 1,
    // And in those that are examined.
    DUTY_MEASURE = 1 << 7,
    DUTY_LATE_GUARD = 1 << 8,
    DUTY_GRADIENT = 1 << 9,
    DUTY_FADE = 1 << 10, // it is the gradient of a loop's state
};

// The magnitudes of a tensor from pass to pass of a loop.
struct pass_sizes {
    VEC(double) sizes;
    int64_t iteration; // of the last
    // The steepest growth so far, if any was steady enough.
    uint64_t growth_run;
    size_t growth_passes;
    double grew_from, grew_to;
    double fading; // in the latest loop: the first over the last that is not 0
    size_t fading_passes;
    uint64_t fading_since; // the run from which that has been FADED or more; 0 if it is less
};

struct tensor_record {
    uint16_t duties;
    bool has_been_bad;
    uint64_t run;   // the latest in which it was looked at
    double largest; // in that run
    struct pass_sizes *passes;

    // Of a ReLU.
    uint64_t *last_active; // by unit: the latest run in which it was not 0
    size_t unit_count, silent_at_first;

    // From the examined runs.
    uint64_t examined_run; // the latest; 0 if there was none
    size_t count, executions;
    struct shape shape;
    struct magnitude first, size;
    double value;        // if it is a scalar
    uint64_t same_since; // the run from which it has been the same for all examples; 0 if it is not
    bool is_blurred;     // but for rounding errors
    uint64_t digest;
    // Of a sigmoid, tanh or softmax: the share of it that is on the flat, and that is all but at its limit.
    double first_flat, flat, extreme;
    uint64_t flat_since;
    size_t width;
    double share_masked; // of a softmax: the rows in which a mask has left just one element
};

struct weight_record {
    gdbg_tensor *held; // its value before the run
    struct shape shape;
    uint64_t digest;
    double first_rms, rms;
    VEC(double) gradient_norms; // by examined run; NaN where there was none, or it was not finite
    double update_ratio;        // the latest; NaN if there is none
    bool has_changed;
};

// A stack of layers through which the values have grown.
struct swelling {
    uint64_t run; // 0 if there is none
    tensor_id first, last;
    size_t layers;
    double from, to;
};

// An op whose broadcasting pairs each row of one operand with each row of the other.
struct row_crossing {
    const struct node *node;
    tensor_id operands[2];
    struct shape shapes[2], result;
    uint64_t run;
};

struct checkup {
    struct network network;
    struct check_report *report;
    struct thread_pool *pool;
    const struct kernel_registry *registry;
    struct session *session;       // NULL for a dump
    struct tensor_record *records; // by tensor id
    struct weight_record *weights; // as the training's variables
    uint8_t *watches[2];           // WATCH_* bits by node id, for the other runs and for those that are examined
    bool *is_reported;             // by node id: it has a finding of the kind that one execution shows
    tensor_ids followed;           // those whose sizes or units are
    VEC(uint64_t) examined_runs;
    tensor_id loss;
    bool tests_gradients; // for NaN or Inf, so it may skip an update
    bool data_varies;     // from run to run

    // Of the current run.
    uint64_t run;
    bool is_examined;
    bool follows_step; // the run before was of the program's step before
    int64_t batch;     // the rows of the largest input, when it was last examined
    uint64_t batch_run;
    size_t batch_size;
    bool met_bad, met_new_bad; // a guard has met a NaN or Inf; in a tensor that had none before
    bool met_stray;            // and that was no mask and no bound
    bool test_failed;

    struct swelling swelling;
    VEC(struct row_crossing) crossings;
};

// The network must have been set up.
MUST_USE gdbg_status *checkup_init(struct checkup *checkup);
void checkup_free(struct checkup *checkup);

MUST_USE gdbg_status *checkup_begin_run(struct checkup *checkup, uint64_t run, bool is_examined);
// For a node with WATCH_BEFORE: its first inputs, any of which may be NULL.
enum { SEEN_INPUTS = 16 };
MUST_USE gdbg_status *checkup_inputs(struct checkup *checkup, const struct node *node,
                                     gdbg_tensor *const inputs[SEEN_INPUTS]);
// For an output of a node with WATCH_AFTER, if it has duties. `iteration` is -1 outside loops.
MUST_USE gdbg_status *checkup_output(struct checkup *checkup, tensor_id id, gdbg_tensor *tensor, int64_t iteration);
// The value of a trained variable between two runs. With `holds`, the next value is compared with it. Returns whether
// it has changed.
bool checkup_weight(struct checkup *checkup, size_t index, gdbg_tensor *value, bool holds);
MUST_USE gdbg_status *checkup_end_run(struct checkup *checkup);
// In its place, for a run that has failed.
void checkup_abandon_run(struct checkup *checkup);

static inline bool checkup_wants(const struct checkup *checkup, tensor_id id) {
    return checkup->records[id].duties & (checkup->is_examined ? UINT16_MAX : DUTIES_OF_EVERY_RUN);
}
// The steps of training that the runs end with: a capture or a dump may begin late.
static inline uint64_t checkup_steps(const struct checkup *checkup) {
    const struct capture_run *captured = capture_run(checkup->report->model->capture, checkup->run);
    return captured ? captured->step : checkup->report->first_run + checkup->report->run_count - 1;
}
// Whether it lies in a branch that no examined run took.
bool checkup_missed(const struct checkup *checkup, tensor_id id);
// The record of a tensor or, if that was not measured, of what it is a copy of.
const struct tensor_record *checkup_record(const struct checkup *checkup, tensor_id id);

// duties.c: decides what is looked at, and when.
MUST_USE gdbg_status *checkup_assign_duties(struct checkup *checkup);
// loss.c: after a run that was examined. Leaves `loss` as NO_TENSOR if there is none.
MUST_USE gdbg_status *checkup_find_loss(struct checkup *checkup);
// loss.c: the first loss, and the mean of the last quarter. Both are NaN if there are none.
struct loss_course {
    double first, late;
    bool has_halved;
    bool is_flat; // it has had the time to fall, and has not, though it has the room

    // Where predictions meet their targets, in a difference or a cross entropy: the error over that of guessing, in the
    // first run and the last. NaN if they do not.
    double first_error, error;
    double largest_target; // in a difference; else 0
};
#define GOOD_ERROR 0.5
struct loss_course checkup_loss_course(const struct checkup *checkup);
