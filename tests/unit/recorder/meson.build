unit_tests += {
  'recorder/store': daemon_dep,
  'recorder/times_typed': client_dep,
}
