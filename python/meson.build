install_subdir('gdbg', install_dir: import('python').find_installation().get_install_dir(pure: false),
  exclude_directories: ['__pycache__', 'pytorch/__pycache__', 'pytorch/ops/__pycache__',
    'tf1/__pycache__', 'tf2/__pycache__'])
