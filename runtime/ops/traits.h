// What an op means. The rest of gdbg asks these, never an op's name: two dialects may use one name for different
// things.
//
// Each dialect has a table with one line for each op (tensorflow.c, onnx/). An op without a line has zeroed traits,
// which claim nothing. runtime/graph/node_traits.h reads them for a node.
#pragma once

#include "runtime/ops/op.h"

// The ops that the executor runs by itself.
enum op_flow {
    FLOW_KERNEL, // all the others
    FLOW_CONSTANT,
    FLOW_PLACEHOLDER, // it must be fed
    FLOW_ARGUMENT,    // of a function
    FLOW_IDENTITY,
    FLOW_NO_OP,
    FLOW_TRIGGER, // a no-op that runs even on a dead branch

    // Branches and loops that are wired into the graph.
    FLOW_SWITCH,
    FLOW_MERGE,
    FLOW_ENTER,
    FLOW_EXIT,
    FLOW_NEXT_ITERATION,
    FLOW_LOOP_CONDITION,

    // Those that call functions.
    FLOW_CALL,
    FLOW_IF,
    FLOW_CASE,
    FLOW_WHILE,
};

// How the elements of an op's outputs depend on those of its inputs.
enum op_family {
    FAMILY_OTHER,       // found out by trial, with the op's own kernel
    FAMILY_PRODUCT,     // likewise, but every input element is known to count
    FAMILY_COPY,        // each output is input `data`, but see OP_COPIES_EACH
    FAMILY_ELEMENTWISE, // with broadcasting
    FAMILY_MOVE,        // each output element is some input element, whatever their values
    FAMILY_REDUCTION,   // over its axes
    FAMILY_ROWS,        // each output element depends on one row along its axes
    FAMILY_PUT,         // into a list, array, stack, optional or queue
    FAMILY_TAKE,        // out of one
};

// The function that an op computes. Forms that differ only in rounding, in layout or in where the result goes share
// one.
// clang-format off
enum op_math {
    MATH_NONE, // or one that nothing needs to tell from the others

    MATH_ADD, MATH_SUBTRACT, MATH_MULTIPLY, MATH_DIVIDE, MATH_REMAINDER, MATH_RECIPROCAL, MATH_NEGATE, MATH_ABS,
    MATH_SIGN, MATH_ROUND, MATH_MAXIMUM, MATH_MINIMUM, MATH_CLIP,
    MATH_POWER, MATH_SQUARE, MATH_SQUARED_DIFFERENCE, MATH_SQRT, MATH_RSQRT,
    MATH_EXP, MATH_EXPM1, MATH_LOG, MATH_LOG1P, MATH_XLOGY, MATH_XLOG1PY,
    MATH_SIN, MATH_COS, MATH_ASIN, MATH_ACOS, MATH_SINH, MATH_COSH, MATH_TANH, MATH_ACOSH, MATH_ATANH,
    MATH_ERFC, MATH_ERFINV, MATH_NDTRI, MATH_LGAMMA, MATH_DIGAMMA,
    MATH_SIGMOID, MATH_SOFTPLUS, MATH_RELU,
    MATH_SQRT_GRADIENT,
    MATH_CHAIN_RULE, // a gradient times the slope of some other elementwise function
    MATH_CAST, MATH_BITCAST,

    MATH_EQUAL, MATH_NOT_EQUAL, MATH_LESS, MATH_LESS_EQUAL, MATH_GREATER, MATH_GREATER_EQUAL,
    MATH_IS_NAN, MATH_IS_INF, MATH_IS_FINITE,
    MATH_ASSERT_FINITE, // passes its input on, or fails
    MATH_AND, MATH_OR, MATH_NOT,
    MATH_SELECT, // input 1 where input 0 is true, and elsewhere input 2

    MATH_SUM, MATH_MEAN, MATH_PRODUCT, MATH_MAX, MATH_MIN, MATH_NORM, MATH_HALF_SQUARES, MATH_ALL, MATH_ANY,
    MATH_ARGMAX, MATH_ARGMIN, MATH_TOP_K, MATH_RUNNING_SUM,
    MATH_SOFTMAX, MATH_LOG_SOFTMAX, MATH_CROSS_ENTROPY, MATH_CTC_LOSS, MATH_BATCH_NORM,

    MATH_MATMUL, // of the last two axes of inputs 0 and 1; the axes before them broadcast
    MATH_EINSUM, MATH_CONVOLUTION, MATH_DEPTHWISE_CONVOLUTION, MATH_MAX_POOL, MATH_AVERAGE_POOL,
    MATH_CHOLESKY, MATH_SOLVE, MATH_LOG_DETERMINANT,

    MATH_GRADIENT_DESCENT,
    MATH_ADAPTIVE_DESCENT, // it divides by the root of an accumulator
    MATH_SCATTER_DIVIDE,

    MATH_SHAPE, // output i is the shape of input i
    MATH_RESHAPE,
    MATH_UNIT_AXES, // adds or drops axes of size 1
    MATH_TRANSPOSE, MATH_SLICE, MATH_GATHER, MATH_CONCAT, MATH_STACK, MATH_UNSTACK, MATH_FILL, MATH_ONE_HOT,
};
// clang-format on

// What an op is for, where that is not arithmetic.
enum op_purpose {
    PURPOSE_NONE,
    PURPOSE_DEFAULT_INPUT, // a placeholder with a value for when it is not fed

    PURPOSE_VARIABLE,
    PURPOSE_READ_VARIABLE, // all of it if the op is of FAMILY_COPY, and otherwise a part
    PURPOSE_ASSIGN,        // replaces a variable's whole value
    PURPOSE_RESTORE,       // its inputs are the checkpoint, the keys and perhaps their slices

    PURPOSE_MUTABLE_TABLE,
    PURPOSE_INITIALISE_TABLE,
    PURPOSE_IMPORT_TABLE,
    PURPOSE_READ_TABLE,

    PURPOSE_QUEUE,
    PURPOSE_QUEUE_HANDLE, // another form of the handle that is its input
    PURPOSE_ENQUEUE,
    PURPOSE_DEQUEUE,
    PURPOSE_CLOSE_QUEUE,
    PURPOSE_READ_RECORDS, // from the files that the queue in input 1 names

    PURPOSE_DATASET,
    PURPOSE_ITERATOR,
    PURPOSE_START_ITERATOR,  // input 1, on the dataset in input 0
    PURPOSE_ITERATOR_HANDLE, // another form of the handle that is its input
    PURPOSE_READ_ITERATOR,
    PURPOSE_READ_DATASET, // all of it

    PURPOSE_DECODE_PICTURE,
    PURPOSE_DECODE_SOUND,
    PURPOSE_PARSE_EXAMPLE,
    PURPOSE_PARSE_EXAMPLES, // a batch of them
    PURPOSE_PARSE,          // bytes of any other kind

    PURPOSE_SUMMARY,
    PURPOSE_PYTHON,  // calls code that is not in the model
    PURPOSE_RECEIVE, // from another device
};

enum op_flag {
    OP_SELECTS = 1 << 0,           // its result is one of the operands, chosen by value
    OP_COMPARES = 1 << 1,          // its result says how its operands compare, so a NaN leaves no mark on it
    OP_PICKS_POSITION = 1 << 2,    // an output is a position or an order, chosen by value
    OP_TESTS_FINITE = 1 << 3,      // its result says which elements are NaN, infinite or finite
    OP_KEEPS_ORDER = 1 << 4,       // of FAMILY_MOVE: only the shape changes
    OP_COPIES_EACH = 1 << 5,       // of FAMILY_COPY: output i is input i
    OP_BY_ROWS = 1 << 6,           // each row of the tensor that is put or taken is one item
    OP_TOLD_SHAPE = 1 << 7,        // input `shape_input` is the shape of its output
    OP_RANDOM = 1 << 8,            // it draws from a stream that goes on from run to run
    OP_HOUSEKEEPING = 1 << 9,      // it saves, restores, initialises, summarises or tends a queue
    OP_PADS_ITEMS = 1 << 10,       // of a queue
    OP_PASSES_REFERENCE = 1 << 11, // it hands a reference on, and leaves the variable alone
    OP_MATRICES_ONLY = 1 << 12,    // of MATH_MATMUL: its operands have no other axes
    OP_REQUESTS_CALLS = 1 << 13,   // its kernel asks the executor to call functions (kernels/calls.h)
    OP_MAY_BE_LOOP = 1 << 14,      // of PURPOSE_DATASET: its function may be the body of the program's own loop
    OP_ACCUMULATES = 1 << 15,      // a result is a sum or product of many elements, though its function does not say so

    // What it does to a gradient that passes back through it.
    OP_ROUNDS = 1 << 16,         // of MATH_DIVIDE: to a whole number
    OP_STOPS_GRADIENT = 1 << 17, // it copies its input, and that is all that it is for
    OP_IGNORES_VALUES = 1 << 18, // its result depends only on the shape and dtype of its last input
    OP_IS_LAYER = 1 << 19,       // it multiplies data by weights, though its function is none of the products
};

// How a node says which axes its op works on.
struct op_axes {
    // The axes that it reduces, that its rows lie along, or that it permutes: those in an input, else those in an
    // attribute, else the usual ones.
    int input; // 0 if there is none
    const char *attr;
    enum { AXES_NONE, AXES_LAST, AXES_ALL, AXES_ALL_BUT_CHANNELS } usual;

    // Of a matrix product: the attributes that say whether each operand is transposed.
    const char *transposes[2];
    const char *equation; // of MATH_EINSUM: the attribute that holds it

    enum { CHANNELS_NONE, CHANNELS_LAST, CHANNELS_FIRST } channels;
    const char *layout; // an attribute such as "NCHW", which overrides `channels`
    // Of a convolution: the filter's axes for the channels that go in and come out. Negative ones count from the end.
    int filter_in, filter_out;
};

enum { POSITIONS_BY_ROW = 0, POSITIONS_UNKNOWN = -1 };

struct op_traits {
    const char *op;
    enum op_family family;
    enum op_math math;
    unsigned flags;   // enum op_flag
    unsigned effects; // enum op_effect
    enum op_purpose purpose;
    enum op_flow flow;
    int16_t since;       // the first version of the dialect that the line holds for
    int16_t data;        // of FAMILY_COPY and MATH_CONCAT: the first input that holds data
    int16_t positions;   // of FAMILY_PUT and FAMILY_TAKE: the input that says where the items are, or POSITIONS_*
    int16_t shape_input; // under OP_TOLD_SHAPE
    const struct op_axes *axes;   // may be NULL
    const char *const *functions; // the attributes that name what it calls, with NULL after the last; may be NULL
};

// Whether two records, perhaps of different models or versions, are of one op.
bool op_equal(const struct op_def *a, const struct op_def *b);

// Those of an op that has no line, and of a call by a function's own name.
extern const struct op_traits no_traits;
