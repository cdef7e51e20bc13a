// Text.
#include "runtime/ops/onnx/families.h"

static const struct op_traits lines[] = {
    {"RegexFullMatch", FAMILY_ELEMENTWISE}, {"StringConcat", FAMILY_ELEMENTWISE}, {"StringNormalizer", FAMILY_OTHER},
    {"StringSplit", FAMILY_OTHER},          {"TfIdfVectorizer", FAMILY_OTHER},
};

const struct traits_table onnx_text_traits = {lines, ARRAY_SIZE(lines)};
