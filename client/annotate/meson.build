client_sources += files('code_store.c', 'source_finder.c', 'source_flags.c')
