doctor_sources = files(
  'doctor.c',
  'event_checks.c',
  'exam.c',
  'host_checks.c',
  'rights_checks.c',
  'standing.c',
)
