/* survey.h: a first look through the store: which containers it has that the caller may see and
 * has asked for, and what the caller should be warned of. */
#pragma once

#include "ipc/channel.h"
#include "recaller/playback.h"

/* A container, under one name. */
struct tenant {
    Pcd__Container *facts; /* with no labels */
    uint32_t number;       /* from 1 */
    bool is_selected;
    struct period seen; /* within the survey's period; it may be empty */
    bool is_running;    /* when it was last seen */
    GArray *ends;       /* of int64_t: when each of its runs ended */
    GArray *bursts;     /* of struct period: when a trigger was sampling it */
};

struct survey {
    struct playback playback; /* to be copied, for further readings */
    const Ipc__Recall *order;
    GPtrArray *tenants;
    GHashTable *by_identity;
    GArray *covered; /* of struct period: when the recorder was at work */
    GPtrArray *warnings;
    int64_t now_ns;
    int64_t step_ns; /* by how much the clock has been stepped since, or 0 */
};

/* Borrows the order, and the folder. */
struct survey *survey_new(const Ipc__Recall *order, int folder, int64_t now_ns, struct error *err);
void survey_free(struct survey *survey);
DEFINE_OWNED(survey);

/* Fails if there is nothing of what was asked for. That is also all that a caller learns of a
 * container outside its scope. */
bool survey_check(const struct survey *survey, struct error *err);
/* NULL unless it is selected. */
const struct tenant *survey_tenant(const struct survey *survey, const struct stint *stint);
void survey_note_damage(struct survey *survey, struct store_file file, const struct error *why);
/* Appends its warnings as frames. */
void survey_write_warnings(const struct survey *survey, GByteArray *out);
