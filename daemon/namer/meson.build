namer_sources = files(
  'name_reply.c',
  'name_source.c',
  'namer.c',
  'piece_code.c',
  'seeker.c',
  'variable_name.c',
)
