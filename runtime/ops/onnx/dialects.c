// The dialects that an ONNX model draws on.
#include "runtime/ops/onnx/families.h"

static const struct op_signature standard[] = {
#include "runtime/ops/onnx/signatures.inc"
};

const struct dialect_tables onnx_tables = {
    standard, ARRAY_SIZE(standard),
    TRAITS_TABLES(&onnx_elementwise_traits, &onnx_shapes_traits, &onnx_reduce_traits, &onnx_nn_traits,
                  &onnx_recurrent_attention_traits, &onnx_quantize_traits, &onnx_signal_image_traits, &onnx_text_traits,
                  &onnx_control_traits)};

static const struct op_signature microsoft[] = {
#include "runtime/ops/onnx/microsoft_signatures.inc"
};

const struct dialect_tables microsoft_tables = {microsoft, ARRAY_SIZE(microsoft), TRAITS_TABLES(&onnx_contrib_traits)};

static const struct op_signature sources[] = {
    {"Argument", "", "value:T", "", .types = "T="},
    {"Initializer", "", "value:T", "value:tensor", .types = "T="},
    {"Input", "", "value:T", "shape:shape", .types = "T="},
    {"InputWithDefault", "", "value:T", "shape:shape value:tensor", .types = "T="},
    {"OuterValue", "", "value:T", "", .types = "T="},
};

static const struct op_traits source_lines[] = {
    {"Argument", FAMILY_OTHER, .flow = FLOW_ARGUMENT},
    {"Initializer", FAMILY_OTHER, .flow = FLOW_CONSTANT},
    {"Input", FAMILY_OTHER, .flow = FLOW_PLACEHOLDER},
    {"InputWithDefault", FAMILY_OTHER, .purpose = PURPOSE_DEFAULT_INPUT, .flow = FLOW_CONSTANT},
    {"OuterValue", FAMILY_OTHER, .flow = FLOW_ARGUMENT},
};
static const struct traits_table source_traits = {source_lines, ARRAY_SIZE(source_lines)};

const struct dialect_tables onnx_graph_tables = {sources, ARRAY_SIZE(sources), TRAITS_TABLES(&source_traits)};
