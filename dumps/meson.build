sources += files('npy.c', 'npy_decode.c', 'npy_encode.c', 'npz.c')
sources += files('dump.c', 'entry_item.c', 'file_queue.c', 'folder_cursor.c', 'index.c', 'layout.c', 'model_files.c',
  'indexed_run.c', 'reading.c', 'recording.c', 'root.c', 'runs.c', 'tfdbg_files.c', 'writer.c')
sources += files('tfdbg/listing.c', 'tfdbg/loops.c', 'tfdbg/order.c', 'tfdbg/partitions.c', 'tfdbg/run.c',
  'tfdbg/tensor_file.c')
sources += files('v2/events.c', 'v2/frames.c', 'v2/graphs.c', 'v2/model.c', 'v2/run.c', 'v2/stacks.c', 'v2/summary.c')
