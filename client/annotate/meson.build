client_sources += files(
  'annotation.c',
  'annotation_json.c',
  'annotation_text.c',
  'code_listing.c',
  'disassembly.c',
  'function_choice.c',
  'function_costs.c',
  'source_finder.c',
)
