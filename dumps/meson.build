subdir('format')
subdir('read')
subdir('write')
