fuzz_targets += {
  'stacks/elf': daemon_dep,
  'stacks/go_tables': symbols_dep,
  'stacks/machine_code': symbols_dep,
  'stacks/live_record': daemon_dep,
  'stacks/perf_record': daemon_dep,
}
