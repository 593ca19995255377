unit_tests += {
  'counting/counter_plan': daemon_dep,
  'counting/event_list': daemon_dep,
  'counting/sheet': client_dep,
  'counting/verdict': client_dep,
}
