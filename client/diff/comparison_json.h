/* comparison_json.h: a comparison for programs. docs/diff.md has its keys. */
#pragma once

#include <jansson.h>

#include "diff/comparison.h"

/* A new list, as under the key "warnings". */
json_t *comparison_json_warnings(const struct comparison *comparison);
void comparison_json_write(const struct comparison *comparison, GString *out);
