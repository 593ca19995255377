subdir('page')
