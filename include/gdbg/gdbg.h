// libgdbg: runs TensorFlow models, and puts the gdbg debugger round the session.
//
// Build with `pkg-config --cflags --libs gdbg`. The header is C99 and C++11.
//
// Errors     A call that can fail returns a status: NULL is success, and anything else is yours to free.
// Ownership  Arguments are borrowed for the length of the call, unless it says otherwise. What comes back through an
//            `out` parameter is yours, and is written only on success. A returned pointer is borrowed from the object
//            that it came from. Every `_free` and `_release` accepts NULL.
// Threads    Any number of threads may use one session, graph, tensor or metadata at once. Only `_free` and the last
//            `_release` must come after all other use. A gdbg_partial is for one thread at a time.
// Forks      In a child, a call on a session or a partial run that was made before the fork fails with
//            GDBG_ERROR_FAILED_PRECONDITION, and `_free` leaves it alone. Tensors, graphs and metadata can still be
//            read, and new sessions opened. A child that is forked in a callback must not return from it.
// Growth     A program built against this header works with every later libgdbg.so.1. Structs that you fill in begin
//            with `struct_size`: set that, and zero whatever you do not set, which means its default. GDBG_INIT does
//            both. Enums may gain values, and structs members at their ends.
// Manners    The library never exits. It prints, reads standard input and handles signals only for a wrapper that has
//            a front end. Calls and callbacks keep your floating-point environment and locale, and results do not
//            depend on them.
#ifndef GDBG_GDBG_H
#define GDBG_GDBG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GDBG_API __attribute__((visibility("default")))
#define GDBG_CHECKED GDBG_API __attribute__((warn_unused_result))

// `gdbg_request request = GDBG_INIT(gdbg_request, .fetches = names, .fetch_count = 2);`
// In C++: `gdbg_request request{sizeof request};`, and then assign.
#define GDBG_INIT(type, ...) ((type){.struct_size = sizeof(type), __VA_ARGS__})

// Of the library that is loaded: "0.1.0".
GDBG_API const char *gdbg_version(void);

// Statuses ------------------------------------------------------------------------------------------------------------

typedef struct gdbg_status gdbg_status;

// TensorFlow's codes, with its numbers.
typedef enum gdbg_error {
    GDBG_ERROR_NONE = 0,
    GDBG_ERROR_CANCELLED = 1,
    GDBG_ERROR_UNKNOWN = 2,
    GDBG_ERROR_INVALID_ARGUMENT = 3,
    GDBG_ERROR_DEADLINE_EXCEEDED = 4,
    GDBG_ERROR_NOT_FOUND = 5,
    GDBG_ERROR_ALREADY_EXISTS = 6,
    GDBG_ERROR_PERMISSION_DENIED = 7,
    GDBG_ERROR_RESOURCE_EXHAUSTED = 8,
    GDBG_ERROR_FAILED_PRECONDITION = 9,
    GDBG_ERROR_ABORTED = 10,
    GDBG_ERROR_OUT_OF_RANGE = 11,
    GDBG_ERROR_UNIMPLEMENTED = 12,
    GDBG_ERROR_INTERNAL = 13,
    GDBG_ERROR_UNAVAILABLE = 14,
    GDBG_ERROR_DATA_LOSS = 15,
    GDBG_ERROR_DEADLOCK = 100, // gdbg's own: a run that is part of opening a model waits on a queue
} gdbg_error;

typedef enum gdbg_detail {
    GDBG_DETAIL_NODE = 0,        // where it happened
    GDBG_DETAIL_FUNCTION = 1,    // the function that holds that node
    GDBG_DETAIL_ORIGIN = 2,      // the node where the mistake lies, if that is another one
    GDBG_DETAIL_QUEUE = 3,       // the queue that was waited on
    GDBG_DETAIL_THREAD = 4,      // the queue runner that failed
    GDBG_DETAIL_SUGGESTIONS = 5, // near names, best first, one a line
} gdbg_detail;

// These accept NULL, which has the code GDBG_ERROR_NONE and an empty message. A detail that is not known is NULL.
GDBG_API gdbg_error gdbg_status_code(const gdbg_status *status);
GDBG_API const char *gdbg_status_message(const gdbg_status *status);
GDBG_API const char *gdbg_status_detail(const gdbg_status *status, gdbg_detail detail);
GDBG_API void gdbg_status_free(gdbg_status *status);

// For a callback to return. The message is copied. NULL only for GDBG_ERROR_NONE.
GDBG_CHECKED gdbg_status *gdbg_status_new(gdbg_error code, const char *message);

// "InvalidArgument".
GDBG_API const char *gdbg_error_name(gdbg_error code);

// Tensors -------------------------------------------------------------------------------------------------------------

// Dense, row-major, immutable and reference-counted. A tensor may outlive its session.
typedef struct gdbg_tensor gdbg_tensor;

// TensorFlow's DataType numbers.
typedef enum gdbg_dtype {
    GDBG_DTYPE_UNKNOWN = 0,
    GDBG_FLOAT32 = 1,
    GDBG_FLOAT64 = 2,
    GDBG_INT32 = 3,
    GDBG_UINT8 = 4,
    GDBG_INT16 = 5,
    GDBG_INT8 = 6,
    GDBG_STRING = 7,
    GDBG_COMPLEX64 = 8,
    GDBG_INT64 = 9,
    GDBG_BOOL = 10, // one byte
    GDBG_QINT8 = 11,
    GDBG_QUINT8 = 12,
    GDBG_QINT32 = 13,
    GDBG_BFLOAT16 = 14,
    GDBG_QINT16 = 15,
    GDBG_QUINT16 = 16,
    GDBG_UINT16 = 17,
    GDBG_COMPLEX128 = 18,
    GDBG_FLOAT16 = 19,
    GDBG_RESOURCE = 20, // this and a variant can only be fetched, and fed back to the same session
    GDBG_VARIANT = 21,
    GDBG_UINT32 = 22,
    GDBG_UINT64 = 23,
    GDBG_FLOAT8_E5M2 = 24,
    GDBG_FLOAT8_E4M3FN = 25,
    GDBG_FLOAT8_E4M3FNUZ = 26,
    GDBG_FLOAT8_E5M2FNUZ = 28,
    GDBG_INT4 = 29, // one to a byte, as are the four below
    GDBG_UINT4 = 30,
    GDBG_INT2 = 31,
    GDBG_UINT2 = 32,
    GDBG_FLOAT4_E2M1FN = 33,
    GDBG_FLOAT8_E8M0FNU = 48,
} gdbg_dtype;

// "float32".
GDBG_API const char *gdbg_dtype_name(gdbg_dtype dtype);

// A tensor of numbers or bools, copied from `data`, whose `size` in bytes must be what the shape needs. A scalar has
// rank 0, and `dims` may then be NULL.
GDBG_CHECKED gdbg_status *gdbg_tensor_new(gdbg_dtype dtype, const int64_t *dims, size_t rank, const void *data,
                                          size_t size, gdbg_tensor **out);
// A tensor of `count` strings, copied. If `sizes` is NULL, each ends at its first NUL.
GDBG_CHECKED gdbg_status *gdbg_tensor_new_strings(const int64_t *dims, size_t rank, const char *const *strings,
                                                  const size_t *sizes, size_t count, gdbg_tensor **out);

// Casts as the program casts a feed: changing an integer's value, making a finite number infinite, or dropping an
// imaginary part is an error.
GDBG_CHECKED gdbg_status *gdbg_tensor_cast(const gdbg_tensor *tensor, gdbg_dtype dtype, gdbg_tensor **out);

// Returns another reference to the same tensor.
GDBG_API gdbg_tensor *gdbg_tensor_retain(const gdbg_tensor *tensor);
GDBG_API void gdbg_tensor_release(gdbg_tensor *tensor);

GDBG_API gdbg_dtype gdbg_tensor_dtype(const gdbg_tensor *tensor);
GDBG_API size_t gdbg_tensor_rank(const gdbg_tensor *tensor);
GDBG_API const int64_t *gdbg_tensor_dims(const gdbg_tensor *tensor);
GDBG_API size_t gdbg_tensor_count(const gdbg_tensor *tensor); // of elements

// The elements, aligned for their type, and their size in bytes. NULL and 0 for strings, resources and variants.
GDBG_API const void *gdbg_tensor_data(const gdbg_tensor *tensor);
GDBG_API size_t gdbg_tensor_size(const gdbg_tensor *tensor);
// One element of a string tensor, with a NUL after it; NULL if there is no such element. `size` may be NULL.
GDBG_API const char *gdbg_tensor_string(const gdbg_tensor *tensor, size_t index, size_t *size);

// Graphs --------------------------------------------------------------------------------------------------------------

// Both last as long as their session. A graph only ever grows, and a node never changes.
typedef struct gdbg_graph gdbg_graph;
typedef struct gdbg_node gdbg_node;

// The nodes outside functions, in the order in which they were added. NULL if there is no such node.
GDBG_API size_t gdbg_graph_node_count(const gdbg_graph *graph);
GDBG_API const gdbg_node *gdbg_graph_node(const gdbg_graph *graph, size_t index);
GDBG_API const gdbg_node *gdbg_graph_find(const gdbg_graph *graph, const char *name);
// The tensor that a name means in a request. `out_slot` may be NULL.
GDBG_CHECKED gdbg_status *gdbg_graph_find_tensor(const gdbg_graph *graph, const char *name, const gdbg_node **out_node,
                                                 size_t *out_slot);

GDBG_API const char *gdbg_node_name(const gdbg_node *node);
GDBG_API const char *gdbg_node_op(const gdbg_node *node);
GDBG_API const char *gdbg_node_function(const gdbg_node *node); // NULL outside functions

// Past the last input, control input or output, these give NULL or GDBG_DTYPE_UNKNOWN. `slot` may be NULL.
GDBG_API size_t gdbg_node_input_count(const gdbg_node *node);
GDBG_API const gdbg_node *gdbg_node_input(const gdbg_node *node, size_t index, size_t *slot);
GDBG_API size_t gdbg_node_control_count(const gdbg_node *node);
GDBG_API const gdbg_node *gdbg_node_control(const gdbg_node *node, size_t index);
GDBG_API size_t gdbg_node_output_count(const gdbg_node *node);
GDBG_API gdbg_dtype gdbg_node_output_dtype(const gdbg_node *node, size_t slot);

// Sessions ------------------------------------------------------------------------------------------------------------

// A model with its variables, queues and tables; or a debug wrapper round one, which takes the same calls.
typedef struct gdbg_session gdbg_session;

typedef struct gdbg_session_options {
    size_t struct_size;
    const char *checkpoint; // a prefix or folder to restore variables from; a .meta or a SavedModel finds its own
    const char *tags;       // "serve,gpu": which MetaGraph of a SavedModel
    const char *signature;  // whose keys can be used as names
    const char *device;     // "CPU:0", the default, or "GPU:0"
    uint64_t seed;          // for random ops that have none
    uint32_t threads;       // that compute; by default one for each CPU that the process may use
    uint32_t allow_writes;  // nonzero: the model's ops may write files
    // Hears what Print ops say, and with a NULL `node` any remarks on the model. It must not use the session.
    void (*on_message)(void *context, const gdbg_node *node, const char *text, size_t size);
    void *context;
} gdbg_session_options;

// Opens an ONNX model, a GraphDef or MetaGraphDef, a checkpoint, a SavedModel or a TensorBoard log, and restores its
// variables. `options` may be NULL.
GDBG_CHECKED gdbg_status *gdbg_session_open(const char *path, const gdbg_session_options *options, gdbg_session **out);
// The same for the contents of one file. No bytes at all give an empty graph, to extend.
GDBG_CHECKED gdbg_status *gdbg_session_open_bytes(const void *data, size_t size, const gdbg_session_options *options,
                                                  gdbg_session **out);

// Ends the runs in progress with GDBG_ERROR_CANCELLED, the blocked ones included; later ones get
// GDBG_ERROR_FAILED_PRECONDITION. Once those runs have returned, a wrapper's dumps are gone, unless they are kept.
// Closing twice does no harm.
GDBG_CHECKED gdbg_status *gdbg_session_close(gdbg_session *session);
// Closes the session if that has not been done.
GDBG_API void gdbg_session_free(gdbg_session *session);

GDBG_API const gdbg_graph *gdbg_session_graph(const gdbg_session *session);
// The graph and its functions as a binary GraphDef: a vector of GDBG_UINT8. Fails for an ONNX model.
GDBG_CHECKED gdbg_status *gdbg_session_graph_def(const gdbg_session *session, gdbg_tensor **out);

// Adds the nodes and functions of a binary or text GraphDef, whose inputs may be nodes that are there already. Every
// thread can use them as soon as this returns. A failure changes nothing, and runs in progress are not disturbed.
GDBG_CHECKED gdbg_status *gdbg_session_extend(gdbg_session *session, const void *graph_def, size_t size);

// The full names of the devices that a session can be opened on, the CPU first: a vector of GDBG_STRING.
GDBG_CHECKED gdbg_status *gdbg_session_list_devices(const gdbg_session *session, gdbg_tensor **out);

// What the program fetches by default: the signature's outputs, else the graph's own. A vector of GDBG_STRING.
GDBG_CHECKED gdbg_status *gdbg_session_list_outputs(gdbg_session *session, gdbg_tensor **out);
// The nodes that gdbg cannot run, those in functions as "node@function": a vector of GDBG_STRING.
GDBG_CHECKED gdbg_status *gdbg_session_list_unsupported(gdbg_session *session, gdbg_tensor **out);

// A variable, by the name of its node. One that is not initialised reads as NULL. A value must have its dtype.
GDBG_CHECKED gdbg_status *gdbg_session_get_variable(gdbg_session *session, const char *name, gdbg_tensor **out);
GDBG_CHECKED gdbg_status *gdbg_session_set_variable(gdbg_session *session, const char *name, const gdbg_tensor *value);

// A MetaGraph's queue runners need no threads: they take their turns inside your runs. Stopping them is for good, and
// closes their queues. It returns the error of a runner that had failed.
GDBG_CHECKED gdbg_status *gdbg_session_start_queue_runners(gdbg_session *session);
GDBG_CHECKED gdbg_status *gdbg_session_stop_queue_runners(gdbg_session *session);

// Runs ----------------------------------------------------------------------------------------------------------------

// A tensor is named "node:slot", "node" for slot 0, by a key of the signature, or by its ONNX value name.
typedef struct gdbg_request {
    size_t struct_size;
    const char *const *feeds;
    gdbg_tensor *const *feed_values; // each of exactly its tensor's dtype
    size_t feed_count;
    const char *const *fetches;
    size_t fetch_count;
    const char *const *targets; // nodes to run for their effects
    size_t target_count;
    // After this the run ends, between two nodes, with GDBG_ERROR_DEADLINE_EXCEEDED. 0 is no limit. Time spent at the
    // debugger's prompt does not count.
    uint64_t timeout_ms;
    // For a wrapper's filter and prompt, in place of the name that the system has for the calling thread.
    const char *thread_name;
} gdbg_request;

// Where and for how long each node of a run ran. It must not be read after its session has been freed.
typedef struct gdbg_metadata gdbg_metadata;

typedef struct gdbg_timing {
    const gdbg_node *node;
    const char *device;
    int64_t iteration; // the pass of the innermost loop, or -1
    double start;      // seconds since the run began
    double seconds;    // for a call, without the nodes inside it
    uint64_t output_bytes;
} gdbg_timing;

// One for each execution, in the order of starting; NULL past the last.
GDBG_API size_t gdbg_metadata_count(const gdbg_metadata *metadata);
GDBG_API const gdbg_timing *gdbg_metadata_timing(const gdbg_metadata *metadata, size_t index);
GDBG_API void gdbg_metadata_free(gdbg_metadata *metadata);

// Does one run, and gives `out[i]` the value of `fetches[i]`. Nodes are timed only if `out_metadata` is not NULL. A run
// that is blocked on a queue waits for other threads' runs, its timeout, or gdbg_session_close.
GDBG_CHECKED gdbg_status *gdbg_session_run(gdbg_session *session, const gdbg_request *request, gdbg_tensor **out,
                                           gdbg_metadata **out_metadata);

// One run done in parts, so that a feed can depend on an earlier fetch. Free it before its session.
typedef struct gdbg_partial gdbg_partial;

// `whole` names every feed, fetch and target. Its `feed_values` and timeout are not used.
GDBG_CHECKED gdbg_status *gdbg_session_partial_run_setup(gdbg_session *session, const gdbg_request *whole,
                                                         gdbg_partial **out);
// Gives some of the feeds and takes some of the fetches, each once. The targets run with the last of them. A request
// that is refused changes nothing, but an op's error or a timeout ends the partial run.
GDBG_CHECKED gdbg_status *gdbg_session_partial_run(gdbg_session *session, gdbg_partial *partial,
                                                   const gdbg_request *request, gdbg_tensor **out,
                                                   gdbg_metadata **out_metadata);
GDBG_API void gdbg_partial_free(gdbg_partial *partial);

// The debug wrapper ---------------------------------------------------------------------------------------------------

typedef enum gdbg_ui {
    GDBG_UI_DEFAULT = 0, // curses on a capable terminal, else readline
    GDBG_UI_CURSES = 1,
    GDBG_UI_READLINE = 2, // which also reads commands from a pipe
    GDBG_UI_NONE = 3,     // no front end: each run is dumped
    GDBG_UI_CALLS = 4,    // no front end: runs are remembered and not dumped, for gdbg_session_execute
} gdbg_ui;

typedef enum gdbg_action {
    GDBG_ACTION_DEBUG = 1,   // do as the prompt says; with no front end, dump the run
    GDBG_ACTION_PLAIN = 2,   // run unwatched, past the prompt
    GDBG_ACTION_PROFILE = 3, // time the nodes, for gdbg_call_metadata and for `lp` at the prompt
    GDBG_ACTION_STEP = 4,    // as gdbg_session_invoke_node_stepper, restoring
} gdbg_action;

// A run, or a part of one, that the wrapper is debugging. It and all that it gives last until the callback returns.
typedef struct gdbg_call gdbg_call;

GDBG_API uint64_t gdbg_call_number(const gdbg_call *call); // counting from 1, plain runs too
GDBG_API const char *gdbg_call_thread(const gdbg_call *call);
GDBG_API const gdbg_request *gdbg_call_request(const gdbg_call *call);

// For on_run_start, where there is no front end: dumps only the tensors whose node name, op and dtype these regexes
// match from the start. NULL matches all.
GDBG_CHECKED gdbg_status *gdbg_call_watch(gdbg_call *call, const char *node_names, const char *ops, const char *dtypes);

// The rest are for on_run_end.
GDBG_API gdbg_action gdbg_call_action(const gdbg_call *call);
GDBG_API const gdbg_status *gdbg_call_status(const gdbg_call *call);               // NULL if it succeeded
GDBG_API const gdbg_tensor *gdbg_call_result(const gdbg_call *call, size_t index); // NULL if it did not
GDBG_API const gdbg_metadata *gdbg_call_metadata(const gdbg_call *call);           // NULL if it was not timed
GDBG_API const char *gdbg_call_dump_folder(const gdbg_call *call);                 // NULL if it was not dumped
// The names of the dumped tensors that pass a filter, such as "has_inf_or_nan", in the order of their execution: a
// vector of GDBG_STRING, which is yours.
GDBG_CHECKED gdbg_status *gdbg_call_find_tensors(const gdbg_call *call, const char *filter, gdbg_tensor **out);

typedef struct gdbg_debug_options {
    size_t struct_size;
    const char *dump_root; // must not exist, or be an empty folder; by default a new one in the temporary folder
    const char *log_usage; // a file to append each command and its duration to
    // A regex that must match from the start of the calling thread's name; other threads' runs are not debugged. The
    // process's first thread is "MainThread", and the others have the names that pthread_setname_np gave them. By
    // default all threads are debugged, and take turns.
    const char *thread_name_filter;
    uint64_t dump_limit;    // bytes on disk; by default 4 GiB
    uint64_t history_limit; // bytes of memory for snapshots, and again for past runs' feeds; by default 1 GiB
    gdbg_ui ui_type;
    uint32_t keep_dumps; // nonzero: leave the dumps at close, for `gdbg inspect`

    // Each may be NULL. They are called on the thread that made the call, so several may be under way at once, and they
    // may use the inner session. Before gdbg_session_wrap returns. An error becomes its error.
    gdbg_status *(*on_session_init)(void *context, gdbg_session *inner);
    // Before each debugged run that has a fetch or a target. Any answer but the four actions fails the run unstarted.
    gdbg_action (*on_run_start)(void *context, gdbg_call *call);
    // After each that was started, failed or not.
    void (*on_run_end)(void *context, const gdbg_call *call);
    void *context;
} gdbg_debug_options;

// Puts the debugger round a session. On success the wrapper owns `session`, and closes and frees it along with itself,
// so `gdbg_session_wrap(session, NULL, &session)` is all that it takes. `options` may be NULL.
GDBG_CHECKED gdbg_status *gdbg_session_wrap(gdbg_session *session, const gdbg_debug_options *options,
                                            gdbg_session **out);
// The session inside a wrapper, whose runs are never debugged. Any other session is its own.
GDBG_API gdbg_session *gdbg_session_inner(gdbg_session *session);

// Whether it is a wrapper that still debugs: the user has not quit its prompt, and it has not been closed.
GDBG_API bool gdbg_session_is_debugging(gdbg_session *session);

// Whether output `slot` of `node` passes. It is not shown resources or variants, and must not use the session.
typedef bool gdbg_tensor_filter(void *context, const gdbg_node *node, size_t slot, const gdbg_tensor *value);

// These add a filter for `run -f` and `lt -f`, in place of an earlier one of that name. `context` must last until the
// session is closed. An expression is as for `filter add`: "op == \"Relu\" and max > 100". A session that is not a
// wrapper accepts a filter and has no use for it.
GDBG_CHECKED gdbg_status *gdbg_session_add_tensor_filter(gdbg_session *session, const char *name,
                                                         gdbg_tensor_filter *filter, void *context);
GDBG_CHECKED gdbg_status *gdbg_session_add_tensor_filter_expression(gdbg_session *session, const char *name,
                                                                    const char *expression);

// Opens the stepper on a run, whatever the thread filter says, and returns when the user leaves it. If
// `restore_variable_values_on_exit` is set, all that was done there is undone, and the outcome and the session's state
// are those of one gdbg_session_run. Otherwise, or if the user leaves with `exit --keep`, the stepped run is completed,
// with what was injected. It needs a wrapper with a front end.
GDBG_CHECKED gdbg_status *gdbg_session_invoke_node_stepper(gdbg_session *session, const gdbg_request *request,
                                                           bool restore_variable_values_on_exit, gdbg_tensor **out);

// Commands ------------------------------------------------------------------------------------------------------------

// What a command has answered. It may outlive its session.
typedef struct gdbg_page gdbg_page;

// Executes a command, such as "why" or "pt loss", at the end of a wrapper's latest run. Of several lines, it gives the
// page of the last, or of the first that fails: a command's failure is a page, and no status. Afterwards the session is
// at the end of its latest run again. A command that needs a run which the program has not asked for is an error.
GDBG_CHECKED gdbg_status *gdbg_session_execute(gdbg_session *session, const char *command, gdbg_page **out);

GDBG_API const char *gdbg_page_text(const gdbg_page *page); // plain UTF-8, each row ending in a newline
GDBG_API const char *gdbg_page_json(const gdbg_page *page); // one object, as the program's --json prints it
GDBG_API bool gdbg_page_failed(const gdbg_page *page);
GDBG_API void gdbg_page_free(gdbg_page *page);

#ifdef __cplusplus
}
#endif

#endif
