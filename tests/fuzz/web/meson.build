fuzz_targets += {
  'web/web_host': client_dep,
  'web/web_order': client_dep,
}
