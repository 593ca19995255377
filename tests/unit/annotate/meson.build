unit_tests += {'annotate/code_picker': daemon_dep}
