sources += files('npy.c', 'npy_decode.c', 'npy_encode.c', 'npz.c')
sources += files('dump.c', 'entry_item.c', 'file_queue.c', 'folder_cursor.c', 'index.c', 'layout.c', 'model_files.c',
  'open.c', 'recording.c', 'root.c', 'tfdbg_files.c', 'writer.c')
