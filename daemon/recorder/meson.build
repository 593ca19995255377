recorder_sources = files('feed.c', 'recorder.c', 'store.c', 'tape.c', 'triggers.c')
