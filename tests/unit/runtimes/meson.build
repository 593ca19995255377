unit_tests += {
  'runtimes/jit_map': daemon_dep,
  'runtimes/readers': daemon_dep,
}
