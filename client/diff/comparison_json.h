/* comparison_json.h: a comparison for programs. docs/diff.md has its keys. */
#pragma once

#include "diff/comparison.h"

void comparison_json_write(const struct comparison *comparison, GString *out);
