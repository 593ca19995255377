/* metrics.h: the figures that follow from counts, such as CPUs used and miss rates. */
#pragma once

#include "analysis/ratios.h"
#include "counts/sheet.h"

struct metric {
    const struct ratio_kind *kind;
    size_t counter; /* the one that it is shown beside */
    double value;   /* NAN where a count is missing */
};

/* An array of struct metric, for the sheet's total or one of its rows. */
GArray *metrics_of(const struct sheet *sheet, const struct figure *figures);
