sources += files(
  'file_queue.c',
  'folder_cursor.c',
  'model_files.c',
  'packing.c',
  'recording.c',
  'root.c',
  'writer.c',
)
