// What people call functions and outputs, where a framework has given them names of its own making.
#pragma once

#include "base/text.h"
#include "runtime/graph/model.h"

#define TRACED_FUNCTION_PREFIX "__inference_"

// "train_step" for "__inference_train_step_1234". TensorFlow puts a function's name between a prefix, which Debugger V2
// leaves out, and a serial number that changes from one export to the next.
struct bytes function_stem(const char *name);
// The stem of a TensorFlow function, with its number only if another has the same stem; any other function's name.
struct bytes function_title(const struct graph *function);

// Its name among the outputs, or else the inputs, of the signature in use; NULL if it is neither.
const char *edge_key(struct edge edge);
// Its key, if it is an output whose own name is only that of a call or an Identity; otherwise NULL.
const char *edge_title(struct edge edge);
// That, or else its name.
void text_add_edge_title(struct text *text, struct edge edge);
