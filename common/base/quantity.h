/* quantity.h: amounts with units, as people type them. */
#pragma once

#include "base/owned.h"

/* "500ms", "30s", "2m", "1h", "7d", or a bare number of seconds. At most a year. */
bool quantity_duration(const char *text, uint64_t *duration_ns);
/* "512M", "1G" or "1GiB", in powers of 1024, or a bare number of bytes. */
bool quantity_bytes(const char *text, uint64_t *bytes);
