executable('create_files', 'create_files.c', dependencies: dependency('threads'))
executable('products', 'products.c', dependencies: core_dep)
