/* digest.h: what a profile of a mode other than `cpu` comes to, as a few lines and tables that
 * every view shows alike. Their text is untrusted. docs/modes.md describes them. */
#pragma once

#include "analysis/function_table.h"
#include "terminal/json_value.h"

struct digest_row {
    char **cells;
    double share; /* of a bar, from 0 to 1 */
    json_t *facts;
};

struct digest_table {
    const char *key; /* in JSON */
    char *title;
    const char *alignments; /* as in table.h */
    const char *const *headings;
    bool is_chart; /* it is shown whole, with bars */
    GArray *rows;
};

/* A stretch of the recording that the timeline points out. */
struct digest_mark {
    uint64_t from_ns;
    uint64_t to_ns;
};

struct digest {
    GPtrArray *lines;
    GPtrArray *tables;
    json_t *facts;          /* more members of the JSON document */
    GArray *marks;          /* by time, and apart */
    const char *mark_label; /* NULL unless its mode has any */
};

/* Also adds the warnings that are particular to the mode. */
struct digest *digest_new(struct profile *profile, const struct function_table *functions);
void digest_free(struct digest *digest);

/* Each table that has rows, after an empty line. */
void digest_write_text(const struct digest *digest, size_t most_rows, size_t name_width,
                       GString *out);
void digest_add_json(const struct digest *digest, json_t *document);
/* Its lines, the tables that have rows, and its marks, as the page takes them. */
json_t *digest_for_page(const struct digest *digest);
