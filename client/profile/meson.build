client_sources += files(
  'batch_reader.c',
  'found_names.c',
  'loader.c',
  'naming.c',
  'profile.c',
  'profile_file.c',
)
