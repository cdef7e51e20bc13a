kernel_sources += files(
  'batching.c', 'cache.c', 'cursor.c', 'dataset.c', 'element.c', 'epochs.c', 'files.c', 'interleave.c', 'iterator.c', 'lineage.c',
  'mapping.c', 'packed_ragged.c', 'packed_sparse.c', 'parsing.c', 'selecting.c', 'shelf.c', 'sources.c',
  'stage_calls.c', 'windows.c',
)
