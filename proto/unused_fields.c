#include "proto/unused_fields.h"

#include <string.h>

// As of TensorFlow 2.19. The last row stands for all other messages.
static const struct unused {
    const char *message;
    const char *fields[8];
} table[] = {
    {"pb.CheckpointState", {"all_model_checkpoint_timestamps", "last_preserved_timestamp"}},
    {"pb.CollectionDef", {"int64_list", "float_list"}},
    {"pb.FunctionDef", {"attr", "arg_attr", "resource_arg_unique_id"}},
    {"pb.FunctionDefLibrary", {"gradient", "registered_gradients"}},
    {"pb.GraphDef", {"debug_info"}},
    {"pb.MetaGraphDef", {"object_graph_def"}},
    {"pb.MetaGraphDef.MetaInfoDef",
     {"meta_graph_version", "stripped_op_list", "any_info", "tensorflow_version", "tensorflow_git_version",
      "stripped_default_attrs", "function_aliases"}},
    {"pb.NodeDef", {"experimental_debug_info", "experimental_type"}},
    {"pb.OpDef",
     {"deprecation", "summary", "description", "is_commutative", "is_aggregate", "allows_uninitialized_input",
      "is_distributed_communication"}},
    {"pb.OpDef.ArgDef", {"description", "handle_data", "is_ref", "experimental_full_type"}},
    {"pb.OpDef.AttrDef", {"type", "description", "has_minimum", "minimum", "allowed_values"}},
    {"pb.ResourceHandleProto", {"dtypes_and_shapes"}},
    {"pb.SaverDef", {"save_tensor_name", "max_to_keep", "sharded", "keep_checkpoint_every_n_hours", "version"}},
    {"pb.SignatureDef", {"method_name", "defaults"}},
    {"pb.TensorInfo.CompositeTensor", {"type_spec"}},
    {"pb.TensorProto", {"version_number"}},
    {"pb.TensorShapeProto.Dim", {"name"}},
    {0},
};

const char *const *unused_fields_of(const ProtobufCMessageDescriptor *message) {
    const struct unused *row = table;
    while (row->message && strcmp(row->message, message->name) != 0) row++;
    return row->fields;
}
