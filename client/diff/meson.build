client_sources += files()
