namer_sources = files(
  'name_source.c',
  'namer.c',
)
