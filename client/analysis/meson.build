client_sources += files(
  'analysis.c',
  'call_tree.c',
  'event_table.c',
  'function_table.c',
  'highlights.c',
  'naming_advice.c',
  'quality.c',
  'weights.c',
)
