/* view.h: the views of `report` other than its list of functions. */
#pragma once

#include <jansson.h>

#include "analysis/analysis.h"

/* The view that the analysis asks for, as lines that are safe for a terminal. */
void view_write_text(const struct analysis *analysis, GString *out);

/* A view of threads, processes or containers, as rows of cells of untrusted text. */
struct view_table {
    GString *alignments; /* as table_new takes them */
    GPtrArray *rows;     /* of NULL-ended arrays. The first is the heading. */
};
struct view_table *view_table_new(const struct analysis *analysis);
void view_table_free(struct view_table *table);
DEFINE_OWNED(view_table);

/* Adds the view's own member to a JSON document, if it has one. */
void view_add_json(const struct analysis *analysis, json_t *document);

static inline bool view_is_outline(enum report_view view)
{
    return view == VIEW_TREE || view == VIEW_CALLERS;
}
