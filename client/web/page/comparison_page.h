/* comparison_page.h: a comparison as the browser interface takes it. */
#pragma once

#include "diff/comparison.h"
#include "web/page/page.h"

/* page_write_comparison, or page_write_comparison_data. */
typedef void comparison_page_fn(const struct page_comparison *page, GString *out);

/* `drawn` has, for each side, its one run or all its runs merged. */
void comparison_page_write(const struct comparison *comparison,
                           const struct analysis *const drawn[N_SIDES], comparison_page_fn *write,
                           GString *out);
