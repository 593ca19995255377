fuzz_targets += {
  'modes/goroutine_list': daemon_dep,
  'modes/seeker': daemon_dep,
}
