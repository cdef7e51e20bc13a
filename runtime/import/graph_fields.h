// The numbers of the fields of proto/graph.proto that are read and written one by one.
#pragma once

enum { GRAPH_NODE = 1, GRAPH_LIBRARY = 2, GRAPH_OLD_VERSION = 3, GRAPH_VERSIONS = 4, GRAPH_DEBUG_INFO = 5 };
enum { NODE_NAME = 1, NODE_OP = 2, NODE_INPUT = 3, NODE_DEVICE = 4, NODE_ATTR = 5 };
enum { LIBRARY_FUNCTION = 1, FUNCTION_SIGNATURE = 1, FUNCTION_NODE = 3, FUNCTION_RESULT = 4, FUNCTION_CONTROL = 6 };
enum { SIGNATURE_NAME = 1, SIGNATURE_ATTR = 4 };
enum { FUNC_NAME = 1, FUNC_ATTR = 2 };

// Those of GraphDebugInfo, which has no other description here.
enum { DEBUG_FILE = 1, DEBUG_STACK_BY_NAME = 2, DEBUG_FRAME_BY_ID = 4, DEBUG_ID_BY_NAME = 5, DEBUG_STACK_BY_ID = 6 };
enum { STACK_FRAME = 1, STACK_FRAME_IDS = 2 };
enum { FRAME_FILE = 1, FRAME_LINE = 2, FRAME_FUNCTION = 4, FRAME_CODE = 5 };
