fuzz_targets += {
  'annotate/annotation': client_dep,
  'annotate/disassembly': client_dep,
}
