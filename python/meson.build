install_subdir('gdbg', install_dir: import('python').find_installation(pure: false).get_install_dir(),
  exclude_directories: ['__pycache__', 'pytorch/__pycache__', 'tf1/__pycache__', 'tf2/__pycache__'])
