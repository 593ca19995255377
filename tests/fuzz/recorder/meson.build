fuzz_targets += {
  'recorder/recall_time': client_dep,
  'recorder/store_name': daemon_dep,
  # What the daemon makes of a file must be something that the client takes.
  'recorder/stored_frames': [daemon_dep, client_dep],
}
