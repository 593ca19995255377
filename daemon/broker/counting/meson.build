counting_sources = files(
  'ambush.c',
  'bank.c',
  'brood.c',
  'census.c',
  'counter_plan.c',
  'counter_set.c',
  'lineage.c',
  'processor.c',
  'recipes.c',
  'tally.c',
  'task_record.c',
  'wanted.c',
)
