// Small graphs for stepping through, each as the words that debug it.
#pragma once

#include "tests/support/dialogue.h"

#define RESOURCE_V "v = VarHandleOp(dtype=float32, shape=(), shared_name='v')  init = AssignVariableOp(v, 0.0) "
#define QUEUE_OF_INTS "component_types=[int32]"

// The nodes run in the order written. x is 3, a 9, b -9, c 0 and d -3.
#define CHAIN_GRAPH "x = 3.0  a = Square(x)  b = Neg(a)  c = AddV2(a, b)  d = Sub(c, x)  unused = Abs(x) "
#define CHAIN "run", scratch_model("chain.pb", CHAIN_GRAPH), "--fetch", "d"

// A v1 loop with a v1 cond in it. In its three passes `doubled` is 2, 4 and -8, since `flipped` runs in the second.
// They are added to v, and `out` is -8.
#define LOOP_GRAPH                                                                                  \
    RESOURCE_V "x = 1.0  i0 = Enter(0, frame_name='loop')  a0 = Enter(x, frame_name='loop') "       \
               "handle = Enter(v, frame_name='loop', is_constant=true) "                            \
               "one = Enter(1, frame_name='loop', is_constant=true) "                               \
               "three = Enter(3, frame_name='loop', is_constant=true) "                             \
               "i = Merge(i0, next_i)  a = Merge(a0, next_a)  more = LoopCond(Less(i, three)) "     \
               "gate_i = Switch(i, more)  gate_a = Switch(a, more)  current = Identity(gate_a:1) "  \
               "doubled = AddV2(current, current)  count = AssignAddVariableOp(handle, doubled) "   \
               "branch = Switch(doubled, Equal(gate_i:1, one))  flipped = Neg(branch:1) "           \
               "joined = Merge(branch, flipped)  next_a = NextIteration(Identity(joined, ^count)) " \
               "next_i = NextIteration(AddV2(gate_i:1, one))  left = Exit(gate_a)  out = Identity(left) "
#define LOOP "run", scratch_model("loop.pb", LOOP_GRAPH), "--init", "init", "--fetch", "out"

// `first` is 4. In the loop `grown` is 5, 6 and 7, which are added to v. `second` is 49.
#define CALLS_GRAPH                                                                                                \
    "function square(y: float32) squared = Mul(y, y) return squared "                                              \
    "function more(i: int32, a: float32, handle: resource) return Less(i, 3) "                                     \
    "function body(i: int32, a: float32, handle: resource) "                                                       \
    "    grown = AddV2(a, 1.0)  count = AssignAddVariableOp(handle, grown) "                                       \
    "    return AddV2(i, 1), grown, handle, ^count " RESOURCE_V "x = 2.0  first = PartitionedCall(x, f='square') " \
    "loop = While(0, first, v, cond='more', body='body')  second = PartitionedCall(loop:1, f='square') "           \
    "out = Identity(second) "
#define CALLS "run", scratch_model("calls.pb", CALLS_GRAPH), "--init", "init", "--fetch", "out"

// One runner counts 0, 1, 2 and so on up to `limit` into `numbers`, and another moves their negatives into `ready`.
#define PIPELINE_GRAPH(limit)                                                           \
    "counter = VariableV2(dtype=int32, shape=())  init = Assign(counter, 0) "           \
    "number = CountUpTo(counter, limit=" #limit ") "                                    \
    "numbers = FIFOQueueV2(" QUEUE_OF_INTS ", shapes=[()], capacity=2) "                \
    "produce = QueueEnqueueV2(numbers, number)  close_numbers = QueueCloseV2(numbers) " \
    "ready = FIFOQueueV2(" QUEUE_OF_INTS ", shapes=[()], capacity=3) "                  \
    "taken = QueueDequeueV2(numbers, " QUEUE_OF_INTS ")  negated = Neg(taken) "         \
    "move = QueueEnqueueV2(ready, negated)  close_ready = QueueCloseV2(ready) "         \
    "batch = QueueDequeueManyV2(ready, 2, " QUEUE_OF_INTS ") "
#define PIPELINE_RUNNERS WORDS("numbers close_numbers produce", "ready close_ready move")
#define PIPELINE(limit)                                                                                               \
    "run", scratch_meta_graph("pipeline.meta", PIPELINE_GRAPH(limit), PIPELINE_RUNNERS), "--init", "init", "--fetch", \
        "batch"
#define MOVER "QueueRunnerThread-ready-move"
