client_sources += files(
  'arena.c',
  'batch_reader.c',
  'file_bytes.c',
  'file_kind.c',
  'folded_reader.c',
  'found_names.c',
  'importer.c',
  'loader.c',
  'naming.c',
  'pprof_reader.c',
  'profile.c',
  'profile_file.c',
)
