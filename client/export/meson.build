client_sources += files(
  'event_text.c',
  'folded.c',
  'format.c',
  'json.c',
  'json_parts.c',
  'json_value.c',
  'markdown.c',
  'output.c',
  'pprof.c',
  'summary.c',
  'text.c',
)
