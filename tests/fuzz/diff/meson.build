fuzz_targets += {
  'diff/diff_words': client_dep,
}
