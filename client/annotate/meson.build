client_sources += files('source_finder.c', 'source_flags.c')
