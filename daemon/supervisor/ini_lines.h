/* ini_lines.h: the lines of an INI file, as people really save one. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/owned.h"

/* `key` is NULL at a section's own line. Section and key are trimmed. */
typedef bool ini_line_fn(void *context, int line, const char *section, const char *key,
                         const char *value, struct error *err);

/* Sets `line` to the one that failed. */
bool ini_lines_read(FILE *file, ini_line_fn *on_line, void *context, int *line, struct error *err);
