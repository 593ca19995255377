unwind_sources = files(
  'expression.c',
  'unwinder.c',
)
