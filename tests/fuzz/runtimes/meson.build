fuzz_targets += {
  'runtimes/jit_file': daemon_dep,
  'runtimes/python_frames': daemon_dep,
  'runtimes/runtime_exports': daemon_dep,
  'runtimes/runtime_memory': daemon_dep,
}
