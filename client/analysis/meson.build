client_sources += files(
  'analysis.c',
  'call_tree.c',
  'candidates.c',
  'condition.c',
  'event_table.c',
  'filter.c',
  'function_table.c',
  'highlights.c',
  'naming_advice.c',
  'quality.c',
  'weights.c',
)
