// Models and colours for the tests that drive the curses front end in tmux.
#pragma once

#include "base/text.h"
#include "tests/ui/tmux.h"

#define RED "38;5;197m(\033\\[[0-9;]*m)*"
#define GREEN "38;5;34m(\033\\[[0-9;]*m)*"
#define RED_BAR "\033\\[48;5;124m"

// `logs` is log(0), log(1), ... log(11), and `roots` has NaN wherever 5 - `counts` is negative.
#define SMALL_GRAPH                                                                                \
    "counts = float32[3,4]{iota}  logs = Log(counts)  five = 5.0  gaps = Sub(five, counts)"        \
    "  roots = Sqrt(gaps)  block = int32[2,3,4]{iota}  words = string[2]{'bell%07', 'red%1b[31m'}" \
    "  all = NoOp(^logs, ^roots, ^block, ^words)"

static inline void start_graph(const char *text, const char *target) {
    tmux_start(NULL, WORDS("run", scratch_model("model.pb", text), "--target", target, "-ex", "run"));
    see("run 1 │ MainThread │ finished");
}

// A signature's wrapper round a training step: two layers, a skip connection, gradients, and descent with momentum.
#define TRAINING_STEP                                                                                             \
    "function step(x: float32, w: resource, m: resource)"                                                         \
    "  net/dense/read = ReadVariableOp(w, dtype=float32)  net/dense/MatMul = MatMul(x, net/dense/read)"           \
    "  net/dense/Relu = Relu(net/dense/MatMul)  net/squash/Tanh = Tanh(net/dense/Relu)"                           \
    "  net/join/Add = Add(net/dense/Relu, net/squash/Tanh)  loss/Sum = Sum(net/join/Add, int32[2]{0, 1})"         \
    "  gradient_tape/net/dense/MatMul = MatMul(x, net/join/Add, transpose_a=true)"                                \
    "  sgd/update = ResourceApplyMomentum(w, m, 0.5, gradient_tape/net/dense/MatMul, 0.0, ^loss/Sum)"             \
    "  result = Identity(loss/Sum, ^sgd/update)  return result\n"                                                 \
    "function wrapper(x: float32, w: resource, m: resource)"                                                      \
    "  StatefulPartitionedCall = StatefulPartitionedCall(x, w, m, f='step', Tout=[float32])"                      \
    "  return StatefulPartitionedCall\n"                                                                          \
    "image = Placeholder(dtype=float32)  dense/kernel = VarHandleOp(dtype=float32, shape=(2,3), shared_name='w')" \
    "  sgd/momentum = VarHandleOp(dtype=float32, shape=(2,3), shared_name='m')"                                   \
    "  init = NoOp(^AssignVariableOp(dense/kernel, float32[2,3]{20, 20, 20, 20, 20, 20}),"                        \
    "              ^AssignVariableOp(sgd/momentum, float32[2,3]{0, 0, 0, 0, 0, 0}))"                              \
    "  out = StatefulPartitionedCall(image, dense/kernel, sgd/momentum, f='wrapper', Tout=[float32])"

// With [1,2] for an input, `dense` gives 60, `join` 61, and the gradient is 61 in its first row and 122 in its second.
static inline void start_training_step(void) {
    tmux_start(NULL, WORDS("run", scratch_model("step.pb", TRAINING_STEP), "--init", "init", "--fetch", "out", "--feed",
                           "image=[[1,2]]"));
    see("inputs +image:0 +float32 \\[1,2\\]\n +computes +out:0\n +variables +2");
    see("1 Tensors +2 Graph +8 Run +9 Variables$");
    press("r");
    see("run 1 │");
}
