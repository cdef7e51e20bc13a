// The record of an op, whether or not gdbg can run it: its inputs, outputs and attributes, and its traits (traits.h).
//
// A row of a signatures.inc has the op's name, three lists separated by spaces, and whether it touches state. ONNX's
// rows go on with the first version that they hold for, and a list of type variables.
//
//   input or output   name:float32, or name:T for a type attribute, a list of types or a type variable
//                     TensorFlow: name:N*T (N of them), name:&T (a reference)
//                     ONNX: name:T? (optional), name:T+ (one or more), name:T* (any number, each of its own type)
//   attribute         name:kind, then any of [] (a list), >1 (least value or length), {A|B} (allowed strings), and
//                     =default or ? (optional, with no default)
//   type variable     T=int32|floats|seq: dtypes, groups of them (op.c), any sequence, any optional
#pragma once

#include "runtime/ops/attr.h"

// A set of ops with its own names and versions.
enum dialect {
    DIALECT_TENSORFLOW,
    DIALECT_ONNX,        // the default domain, and FlexAttention
    DIALECT_MICROSOFT,   // the domain com.microsoft
    DIALECT_ONNX_CUSTOM, // all other domains, of which no op is known
    DIALECT_ONNX_GRAPH,  // the nodes that stand for an ONNX graph's inputs and initializers
    DIALECT_COUNT,
};

// The ops that a node is chosen from. A zeroed one is TensorFlow's, which has no versions.
struct opset {
    enum dialect dialect;
    int version;
    const char *domain; // ONNX's name for it, which is "" for the default one; may be NULL
};

enum op_effect {
    EFFECT_WRITES_VARIABLE = 1, // runs after the variable's readers wherever the graph allows
    EFFECT_CHANGES_STATE = 2,   // changes the session's store in another way: a queue, a table, a random stream
    EFFECT_WRITES_FILES = 4,    // needs --allow-writes, and is skipped in a replay
    EFFECT_PRINTS = 8,
};

struct op_arg {
    const char *name;
    const char *count_attr, *type_attr; // NULL if there is just one, or if `dtype` is fixed
    enum dtype dtype;
    bool is_ref;

    // ONNX's alone. Only the last argument can stand for several.
    enum { ARG_REQUIRED, ARG_OPTIONAL, ARG_ONE_OR_MORE, ARG_ANY_NUMBER } presence;
    const char *type_variable; // NULL if `dtype` is fixed
    uint64_t allowed;          // a bit for each dtype, and the two below
};
#define ALLOWS_SEQUENCE ((uint64_t)1 << 62)
#define ALLOWS_OPTIONAL ((uint64_t)1 << 63)

struct op_attr {
    struct attr fallback; // the name and kind, and the default if it has one
    bool required, has_default, has_minimum;
    int64_t minimum;
    const char *choices; // "A|B", or NULL
};

struct op_def {
    const char *name;
    struct opset opset;
    const struct op_traits *traits; // never NULL
    bool known;                     // if not, nothing below is set
    bool stateful;
    const struct op_arg *inputs, *outputs;
    const struct op_attr *attrs;
    int input_count, output_count, attr_count;
};

// Looks `name` up in the dialect's tables. An op that is not there gets a record too, with `known` false.
MUST_USE gdbg_status *op_def_load(struct arena *arena, struct opset opset, const char *name, struct op_def **out);

const struct op_attr *op_find_attr(const struct op_def *op, const char *name);

// Checks a node's attribute against its declaration. `attr` is NULL if the node lacks it.
MUST_USE gdbg_status *op_check_attr(const struct op_attr *declared, const struct attr *attr);

// The names of a dialect's signatures, in order, with a name repeated for each version; NULL past the last.
const char *op_name_at(enum dialect dialect, size_t index);
