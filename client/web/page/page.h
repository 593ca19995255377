/* page.h: the browser interface, and the data that it shows. docs/browser.md describes both. */
#pragma once

#include <jansson.h>

#include "analysis/analysis.h"

/* The style sheet and the module script. The script builds the whole interface in <body>. */
extern const char asset_page_css[];
extern const char asset_page_js[];
/* The SHA-256 of each, in base 64. */
extern const char asset_page_css_hash[];
extern const char asset_page_js_hash[];

/* One of the two profiles that are compared. */
struct page_side {
    const struct analysis *analysis;
    const char *label; /* such as its file's name; never NULL */
    double scale;      /* what a weight of 1 comes to in the comparison's unit */
    /* For each function of its table, its row in the comparison, or UINT32_MAX. Functions with the
     * same row are one function, on either side. */
    const uint32_t *rows;
};

struct page_comparison {
    struct page_side base;
    struct page_side new;
    const char *unit; /* "seconds", "nanoseconds", "microseconds" and "bytes" are scaled to suit */
    const bool *is_significant; /* for each row: whether its own cost has changed */
    size_t n_rows;
    enum page_outcome {
        PAGE_OUTCOME_SAME,
        PAGE_OUTCOME_BETTER,
        PAGE_OUTCOME_WORSE,
        PAGE_OUTCOME_INCONCLUSIVE,
    } outcome;
    const GPtrArray *lines; /* of strings: the verdict, then whatever qualifies it */
    json_t *warnings;       /* a list of {message, hint} */
};

/* These append the JSON that the page's `show` takes. It holds no "<" and no control character. */
void page_write_data(const struct analysis *analysis, GString *out);
void page_write_comparison_data(const struct page_comparison *comparison, GString *out);

/* Appends a whole page that needs nothing else, as html_write does for one profile. */
void page_write_comparison(const struct page_comparison *comparison, GString *out);
