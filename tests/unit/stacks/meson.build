unit_tests += {
  'stacks/eh_frame': symbols_dep,
  'stacks/expression': daemon_dep,
  'stacks/frame_finder': symbols_dep,
  'stacks/go_table': symbols_dep,
  'stacks/record': daemon_dep,
  'stacks/rule_book': symbols_dep,
  'stacks/stack_window': daemon_dep,
  'stacks/unwind_table': symbols_dep,
  'stacks/unwinder': daemon_dep,
}
