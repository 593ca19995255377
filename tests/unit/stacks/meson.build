unit_tests += {
  'stacks/expression': daemon_dep,
  'stacks/record': daemon_dep,
  'stacks/unwind_table': symbols_dep,
  'stacks/unwinder': daemon_dep,
}
