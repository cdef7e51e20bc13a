sources += files(
  'by_name.c',
  'by_structure.c',
  'by_value.c',
  'ends.c',
  'pair.c',
  'pairing.c',
  'prune.c',
)
