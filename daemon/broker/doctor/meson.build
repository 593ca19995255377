doctor_sources = files(
  'call_trial.c',
  'doctor.c',
  'event_checks.c',
  'exam.c',
  'host_checks.c',
  'rights_checks.c',
  'standing.c',
)
