// Control flow, sequences and optionals.
#include "runtime/ops/onnx/families.h"

static const char *const branches[] = {"then_branch", "else_branch", NULL};

// An item's position in a sequence changes with what is inserted and erased before it, so it is known by its contents.
static const struct op_traits lines[] = {
    {"ConcatFromSequence", FAMILY_TAKE, .positions = POSITIONS_UNKNOWN},
    {"FlexAttention", FAMILY_OTHER, .flags = OP_REQUESTS_CALLS},
    {"If", FAMILY_OTHER, .flow = FLOW_IF, .functions = branches},
    {"Loop", FAMILY_OTHER, .flags = OP_REQUESTS_CALLS},
    {"Optional", FAMILY_PUT, .positions = POSITIONS_UNKNOWN},
    {"OptionalGetElement", FAMILY_TAKE, .positions = POSITIONS_UNKNOWN},
    {"OptionalHasElement", FAMILY_OTHER},
    {"Scan", FAMILY_OTHER, .flags = OP_REQUESTS_CALLS},
    {"SequenceAt", FAMILY_TAKE, .positions = POSITIONS_UNKNOWN},
    {"SequenceConstruct", FAMILY_PUT, .positions = POSITIONS_UNKNOWN},
    {"SequenceEmpty", FAMILY_OTHER},
    {"SequenceErase", FAMILY_OTHER},
    {"SequenceInsert", FAMILY_PUT, .positions = POSITIONS_UNKNOWN},
    {"SequenceLength", FAMILY_OTHER},
    {"SequenceMap", FAMILY_OTHER, .flags = OP_REQUESTS_CALLS},
    {"SplitToSequence", FAMILY_PUT, .positions = POSITIONS_UNKNOWN},
};

const struct traits_table onnx_control_traits = {lines, ARRAY_SIZE(lines)};
