sources += files(
  'dump.c',
  'entry_item.c',
  'index.c',
  'layout.c',
  'tfdbg_files.c',
)
