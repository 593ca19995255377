fuzz_targets += {
  'stacks/elf': daemon_dep,
  'stacks/perf_record': daemon_dep,
}
