kernel_sources += files('access.c', 'dequeue.c', 'enqueue.c', 'handles.c', 'queue.c', 'usage.c')
