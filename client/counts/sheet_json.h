/* sheet_json.h: counts for programs. docs/counting.md describes the keys. */
#pragma once

#include "counts/sheet.h"
#include "terminal/json_value.h"

json_t *sheet_json_interval(const struct sheet *sheet, const char *host, uint64_t end_ns);
/* Borrows the array of intervals. */
json_t *sheet_json(const struct sheet *sheet, json_t *intervals);
