/* destinations.h: the outputs that -o and --format ask for. */
#pragma once

#include "export/output.h"

struct destinations {
    GPtrArray *paths;            /* borrowed from argv */
    const struct format *format; /* of --format, or NULL */
    GPtrArray *outputs;          /* once they are open */
    /* A reader such as `head` may stop listening whenever it likes, unless this is set. */
    bool needs_its_reader;
};

struct destinations *destinations_new(void);
void destinations_free(struct destinations *destinations);
DEFINE_OWNED(destinations);

static inline bool destinations_were_given(const struct destinations *destinations)
{
    return destinations->paths->len || destinations->format;
}

/* Checks that each can be written. With no -o, that is standard output. */
bool destinations_open(struct destinations *destinations, struct error *err);
/* Adds FOLDER/STEM.EXTENSION for each extension, with a number after the stem if one is taken.
 * `folder` may be NULL. */
bool destinations_add_new(struct destinations *destinations, const char *folder, const char *stem,
                          const char *const *extensions, struct error *err);

/* Each goes on past an output that fails, and reports the first. */
bool destinations_keep_up(struct destinations *destinations, const GByteArray *frames,
                          struct error *err);
/* Leaves in `outputs` only those that were written. */
bool destinations_finish(struct destinations *destinations, const GByteArray *frames,
                         const struct analysis *analysis, struct error *err);

/* Tells the profile which .pcprof it is being saved as, if any. */
bool destinations_note_saved(const struct destinations *destinations, struct profile *profile);
/* The first output of this format that is a file, or NULL. */
const struct output *destinations_find(const struct destinations *destinations, const char *format);
