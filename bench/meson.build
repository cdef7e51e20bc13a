executable('create_files', 'create_files.c', dependencies: dependency('threads'))
