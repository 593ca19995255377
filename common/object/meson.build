object_sources = files(
  'elf_image.c',
  'function_index.c',
  'symbol_table.c',
  'unwind_table.c',
)
