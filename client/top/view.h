/* view.h: what a person has chosen to look at, which outlasts each refresh, and its text. */
#pragma once

#include "top/listing.h"

enum view_move {
    VIEW_UP,
    VIEW_DOWN,
    VIEW_PAGE_UP,
    VIEW_PAGE_DOWN,
    VIEW_FIRST,
    VIEW_LAST,
    VIEW_INTO_CALLERS,
    VIEW_BACK,
    VIEW_NEXT_ORDER,
};

/* Lines that are safe for a terminal. */
struct view_text {
    GPtrArray *head;
    char **table; /* its heading, and then the rows */
    size_t n_rows;
    size_t selected;
    GPtrArray *warnings;
};

struct view;
struct view *view_new(size_t most_rows);
void view_free(struct view *view);

void view_move(struct view *view, const struct analysis *analysis, enum view_move move);

/* Names are cut to suit the width. The text lasts until the next call. */
const struct view_text *view_compose(struct view *view, const struct analysis *analysis,
                                     size_t width);
/* The same as plain text. */
void view_write(struct view *view, const struct analysis *analysis, GString *out);
