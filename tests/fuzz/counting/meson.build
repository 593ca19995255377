fuzz_targets += {
  'counting/counts': client_dep,
  'counting/task_record': daemon_dep,
}
