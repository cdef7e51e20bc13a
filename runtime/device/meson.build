sources += files('cache.c', 'device.c')

# Relative, so that an installed tree can be moved.
to_prefix = []
foreach part : get_option('bindir').split('/')
  to_prefix += '..'
endforeach
plugin_folder = get_option('libdir') / 'gdbg'
parts += static_library('plugin_loader', 'plugin.c', kwargs: common,
  c_args: '-DPLUGIN_FOLDER_FROM_PROGRAM="@0@"'.format('/'.join(to_prefix) / plugin_folder))
