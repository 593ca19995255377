client_sources += files(
  'annotation.c',
  'annotation_json.c',
  'annotation_text.c',
  'code_listing.c',
  'code_store.c',
  'disassembly.c',
  'function_choice.c',
  'function_costs.c',
  'source_finder.c',
  'source_flags.c',
)
