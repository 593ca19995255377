/* annotation.h: all that `pcctl annotate` shows of one function. */
#pragma once

#include "annotate/code_listing.h"
#include "annotate/source_finder.h"

struct annotation {
    const struct analysis *analysis;
    struct function_costs *costs;
    struct code_listing *listing;
    GHashTable *sources; /* of struct source_text, by a line's file; only those that may be right */
};

/* Borrows the analysis and its profile, to which it adds warnings about what is missing. Sources
 * come from the profile's finder. */
struct annotation *annotation_new(const struct analysis *analysis, struct profile *profile,
                                  uint32_t function);
void annotation_free(struct annotation *annotation);
DEFINE_OWNED(annotation);

/* The text of a line, or NULL. */
const char *annotation_source_line(const struct annotation *annotation, const char *file,
                                   uint32_t line);

/* Without `lists_all`, what is far from any cost is left out. */
void annotation_write_text(const struct annotation *annotation, bool lists_all, GString *out);
void annotation_write_json(const struct annotation *annotation, GString *out);
