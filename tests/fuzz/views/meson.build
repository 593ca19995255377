fuzz_targets += {
  'views/folded': client_dep,
  'views/pprof': client_dep,
  'views/profile_file': client_dep,
}
