/* scene.h: a stretch of the history, as a profile that no longer changes. */
#pragma once

#include "analysis/analysis.h"
#include "top/history.h"

struct scene {
    GByteArray *frames;
    struct profile *profile;
    struct analysis *analysis;
    uint64_t through_ns;
};

struct scene *scene_new(const struct history *history, uint64_t span_ns, struct error *err);
void scene_free(struct scene *scene);
DEFINE_OWNED(scene);
