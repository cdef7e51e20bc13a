// ONNX files from text such as "opset 17  x = Input(float32[2])  y = Log(x)  return y" (see
// tests/kernels/README.md).
#pragma once

#include "tests/support/graphs.h"

bool scan_is_at_onnx(const struct scanner *scanner);
// Reads the whole text, and appends an encoded ModelProto.
void scan_onnx_file(struct scanner *scanner, struct text *out);

// As scan_tensor, but integers that are written bare are int64.
gdbg_tensor *scan_onnx_tensor(struct scanner *scanner);
// Appends a TensorProto as field `number` of a message.
void onnx_add_tensor(struct text *out, uint32_t number, const char *name, const gdbg_tensor *tensor);
// Appends a ValueInfoProto without a type to a GraphProto.
void onnx_add_output(struct text *graph, const char *name);

// For readers of larger languages.
struct onnx_reader {
    struct scanner *scanner;
    struct arena arena;    // for names, and what the map holds
    struct text graph;     // the fields of the function being read, or of the main graph
    struct text opsets;    // fields of the model
    struct text functions; // likewise
    struct strmap bodies;  // a function's name to its encoded graph, a `struct bytes`
    struct strmap domains; // those in `opsets`
    int opset, made_up_names;
};
// Reads the `opset N` that must come first.
void onnx_reader_start(struct onnx_reader *reader, struct scanner *scanner);
void onnx_reader_free(struct onnx_reader *reader);

// Reads `name = ...`, a function or the graph's `return`, if one comes next.
bool onnx_read_definition(struct onnx_reader *reader);
struct graph_operand onnx_read_operand(struct onnx_reader *reader);

// Appends an encoded ModelProto of what has been read, with `more` fields in its graph.
void onnx_reader_write(const struct onnx_reader *reader, struct bytes more, struct text *out);
