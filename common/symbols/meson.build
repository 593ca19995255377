symbols_sources = files(
  'demangle.c',
  'kernel_symbols.c',
)
