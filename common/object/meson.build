object_sources = files(
  'architecture.c',
  'elf_image.c',
  'function_index.c',
  'go_module.c',
  'go_table.c',
  'landmark.c',
  'rule_book.c',
  'symbol_table.c',
  'unwind_rule.c',
  'unwind_table.c',
)
