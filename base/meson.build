sources += files('arena.c', 'encoding.c', 'file.c', 'input_files.c', 'memory.c', 'memory_limit.c', 'path.c', 'regex.c', 'status.c', 'strmap.c', 'suggest.c', 'text.c', 'user_folder.c', 'vec.c')
