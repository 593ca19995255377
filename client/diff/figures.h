/* figures.h: the numbers that `diff` is given on its command line. */
#pragma once

#include "base/owned.h"

/* "1200,1350.5": appends each to an array of double. All must be above 0. */
bool figures_parse_work(const char *text, GArray *amounts);
/* "5" or "2.5%", as a share. It may be 0. */
bool figures_parse_percent(const char *text, double *share);
