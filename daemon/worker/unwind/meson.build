unwind_sources = files(
  'expression.c',
  'pointer_chain.c',
  'unwinder.c',
)
