// The contract between the executor and the code that computes an op.
//
// Before `compute` is called, the node has been checked against its op (runtime/ops): its attributes are there and of
// the right kinds, and each input has its declared dtype. Ranks, shapes and values are the kernel's to check. A kernel
// that fails leaves its inputs and the store as they were. Its message names the offending value, not the node.
#pragma once

#include "runtime/graph/graph.h"
#include "runtime/state/store.h"
#include "runtime/threads/pool.h"

// What all kernels of a session share.
struct kernel_env {
    struct thread_pool *pool;
    struct store *store;
    struct device *device;            // the session's GPU, or NULL
    const bool *on_device;            // by node id, if there is one
    uint64_t seed;                    // for random ops that have none
    uint64_t run;                     // the debugger's number for the run that is under way; 0 for the initialisers
    bool allow_writes;                // whether ops may write files
    bool replaying;                   // the run has happened before, so its printing and saving must not happen again
    struct file_log *file_log;        // every file that an op reads is noted here (state/file_log.h); may be NULL
    const struct input_files *inputs; // which no op may write over (base/input_files.h); may be NULL
    void (*print)(void *context, const struct node *node, struct bytes text); // may be NULL
    void *print_context;
};

struct kernel_call {
    const struct node *node;
    const struct kernel_def *def;
    const void *params; // what `prepare` made
    const struct kernel_env *env;
    struct thread_pool *pool; // env->pool
    struct store *locals;     // state that ends with this run
    struct arena *scratch;    // emptied after the call, once the outputs are sealed

    // Borrowed. A reference input is a scalar of DT_REF; one that refers to a variable where the op takes a value
    // arrives as that value.
    gdbg_tensor *const *in;
    gdbg_tensor **out; // every one must be set on success; the executor releases them on failure
    const struct port *out_ports;
    int in_count, out_count;
    uint32_t expiring; // bit i: nothing will read in[i] after this call

    // NULL on the CPU. A row that has a `device` also runs with these set. Its float and bool inputs may then
    // have no `data`, and nor do the ones that kernel_output and its like make.
    struct device *device;
    const struct device_kernel *device_kernel;

    // NULL unless the row FUSES_OTHERS. The kernel must then apply it (cores/epilogue.h), or else fail at once.
    const struct epilogue *epilogue;

    bool blocked; // set by kernel_block
    resource_id blocked_on;
    struct kernel_calls *calls; // for an op that has functions called (calls.h); else NULL
};

// What `prepare` gets, once for each node of a plan.
struct kernel_setup {
    const struct node *node;
    const struct kernel_def *def;
    const struct kernel_env *env;
    struct arena *arena; // lives as long as the plan
    void *params;        // the result
};

#define DT_ANY DT_INVALID

// A row's part when several float32 nodes that nobody watches are computed as one.
enum kernel_fusion {
    FUSES_NOT,
    FUSES_OTHERS,       // into its one output, and overwrites no input
    FUSES_AS_ADDITION,  // of its two inputs
    FUSES_AS_RECTIFIER, // x < 0 ? 0 : x
    FUSES_AS_BOUNDS,    // if it has the inputs x, low and high
};

// One row of a family's table. The row whose `dtype` is the node's `T` wins, then a row for DT_ANY. Failing both, a
// narrow type runs on a wider type's row, its inputs widened and its outputs narrowed: float16, bfloat16 and float8 on
// float32; 8- and 16-bit integers on int32; uint32 on int64. An op for which that is wrong needs a row of its own.
struct kernel_def { // NOLINT(clang-analyzer-optin.performance.Padding): rows give the first fields by position
    const char *op; // NULL ends a table
    enum dtype dtype;
    gdbg_status *(*compute)(struct kernel_call *call);
    gdbg_status *(*prepare)(struct kernel_setup *setup); // reads attributes, once; may be NULL
    void (*release)(void *params);                       // for what `prepare` made outside the arena; may be NULL
    const char *type_attr;                               // the attribute that `dtype` matches, if not "T"
    // For a family's shared `compute`, to tell its rows apart.
    int variant;
    const void *data;
    void (*loop)(void); // cast to and from the family's own type

    const struct device_kernel *device; // how it runs on a GPU (device/support.h); NULL if it does not
    enum kernel_fusion fuses;
    enum dialect dialect;
    int16_t since, until; // the first and last versions of the dialect that the row is for; an `until` of 0 is open

    // A built-in row of another dialect may name the TensorFlow op that does its work. It then stands for a copy of
    // each of that op's rows (only the one for `dtype`, unless that is DT_ANY), with its own `compute` and `prepare`
    // where it has them. In a copy, `lender` is the original.
    const char *like;
    const struct kernel_def *lender;
};

// Outputs. Each has the dtype that the node declares, and is call->out[slot] afterwards.

MUST_USE gdbg_status *kernel_output(struct kernel_call *call, int slot, const struct shape *shape);
MUST_USE gdbg_status *kernel_output_zeros(struct kernel_call *call, int slot, const struct shape *shape);
MUST_USE gdbg_status *kernel_output_from(struct kernel_call *call, int slot, const struct shape *shape,
                                         const void *elements);
// Converts integers to the output's dtype, which may be any numeric one.
MUST_USE gdbg_status *kernel_output_ints(struct kernel_call *call, int slot, const struct shape *shape,
                                         const int64_t *values);
// Takes over the memory of an expiring input of the same dtype and shape if it can, among those whose bit is set in
// `candidates`. The output may then be that input, so the kernel must not fail afterwards.
MUST_USE gdbg_status *kernel_output_in_place(struct kernel_call *call, int slot, const struct shape *shape,
                                             uint32_t candidates);
// A copy of an input for the kernel to change: the input itself, if that can be taken over.
MUST_USE gdbg_status *kernel_output_copy(struct kernel_call *call, int slot, int input);
// The elements of a sealed `tensor` under another shape, which must have as many.
MUST_USE gdbg_status *kernel_output_reshaped(struct kernel_call *call, int slot, gdbg_tensor *tensor,
                                             const struct shape *shape);
static inline void kernel_forward(struct kernel_call *call, int slot, gdbg_tensor *tensor) {
    tensor_replace(&call->out[slot], tensor_retain(tensor));
}

// `TRY(SCRATCH(call, rows, n))` points `rows` at n undefined elements that last until the call's outputs are sealed.
// Only the calling thread may use the arena: give each worker its part beforehand.
#define SCRATCH(call, pointer, count) \
    ALLOCATED((pointer) = arena_alloc((call)->scratch, (size_t)(count), sizeof *(pointer)))
#define SCRATCH_ZEROED(call, pointer, count) ARENA_NEW((call)->scratch, pointer, count)
// In `prepare`: points `pointer` and setup->params at a zeroed struct.
#define KERNEL_PARAMS(setup, pointer) \
    ALLOCATED((setup)->params = (pointer) = arena_zeroed((setup)->arena, 1, sizeof *(pointer)))

// Inputs. Messages call an input by its name in the op's signature.

const char *kernel_input_name(const struct kernel_call *call, int input);

MUST_USE gdbg_status *kernel_expect_rank(const struct kernel_call *call, int input, int rank);
MUST_USE gdbg_status *kernel_expect_min_rank(const struct kernel_call *call, int input, int rank);
MUST_USE gdbg_status *kernel_expect_shape(const struct kernel_call *call, int input, const struct shape *shape);
MUST_USE gdbg_status *kernel_expect_same_shape(const struct kernel_call *call, int input, int other);

// An input of one element, whatever its rank.
MUST_USE gdbg_status *kernel_int(const struct kernel_call *call, int input, int64_t *out);
MUST_USE gdbg_status *kernel_double(const struct kernel_call *call, int input, double *out);
MUST_USE gdbg_status *kernel_string(const struct kernel_call *call, int input, struct bytes *out);
// All call->in[input]->count elements of an integer input, as int64.
MUST_USE gdbg_status *kernel_ints(const struct kernel_call *call, int input, const int64_t **out);
// A vector (or scalar) of integers as a shape. Its dimensions are not checked: making a tensor does that.
MUST_USE gdbg_status *kernel_shape(const struct kernel_call *call, int input, struct shape *out);

// State.

// The slot that a resource or reference input refers to, and the store that has it.
struct resource {
    struct store *store;
    resource_id id;
};
MUST_USE gdbg_status *kernel_resource(const struct kernel_call *call, int input, struct resource *out);

// A scalar handle: DT_REF where the op's output is a reference, and otherwise DT_RESOURCE.
MUST_USE gdbg_status *kernel_output_handle(struct kernel_call *call, int slot, resource_id id);

// store_slot_of_node, in the session's store.
MUST_USE gdbg_status *kernel_own_slot(const struct kernel_setup *setup, const char *kind, resource_id *out);

// Parks the run at this node, with no outputs; `compute` is called again later, with the same inputs. Progress made
// so far belongs in call->locals. The kernel must not edit the session's store unless it really changes something,
// since a store that stands still is how a deadlock is proved.
static inline MUST_USE gdbg_status *kernel_block(struct kernel_call *call, resource_id queue) {
    call->blocked = true;
    call->blocked_on = queue;
    return NULL;
}
