subdir('expr')
subdir('values')
