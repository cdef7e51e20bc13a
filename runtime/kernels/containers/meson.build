kernel_sources += files('branch.c', 'elements.c', 'handle.c', 'list.c', 'stack.c', 'tensor_array.c', 'variant.c')
