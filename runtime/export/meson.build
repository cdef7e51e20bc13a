sources += files('debug_info.c', 'events.c', 'graph_def.c', 'onnx.c', 'onnx_values.c', 'saved_model.c')
