sources += files('arena.c', 'file.c', 'memory.c', 'path.c', 'regex.c', 'status.c', 'strmap.c', 'suggest.c', 'text.c', 'vec.c')
