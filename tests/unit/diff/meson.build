unit_tests += {
  'diff/gate': client_dep,
  'diff/noise': client_dep,
  'diff/stable_name': client_dep,
}
