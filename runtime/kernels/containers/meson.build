kernel_sources += files(
  'branch.c', 'elements.c', 'handle.c', 'list.c', 'map.c', 'packed.c', 'stack.c', 'tensor_array.c', 'variant.c',
)
