symbols_sources = files(
  'debug_link.c',
  'demangle.c',
  'die_name.c',
  'dwarf_file.c',
  'dwarf_index.c',
  'dwarf_unit.c',
  'kernel_symbols.c',
  'mini_debug.c',
  'plt_table.c',
  'section_table.c',
  'split_unit.c',
  'symbolizer.c',
)
