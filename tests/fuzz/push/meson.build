fuzz_targets += {
  'push/push_answer': client_dep,
  'push/push_headers': client_dep,
  'push/push_parcel': client_dep,
  'push/push_stream': client_dep,
  'push/push_words': client_dep,
}
