/* ranking.h: adds samples up under keys of the caller's. */
#pragma once

#include "profile/profile.h"

struct ranking_key {
    uint64_t parts[3];
};

struct ranking_row {
    struct ranking_key key;
    double weight; /* the sum of its periods */
    uint64_t count;
    const struct profile_sample *heaviest;
};

struct ranking;

struct ranking *ranking_new(void);
void ranking_free(struct ranking *ranking);
DEFINE_OWNED(ranking);

/* Borrows the sample. */
void ranking_add(struct ranking *ranking, struct ranking_key key,
                 const struct profile_sample *sample);

/* Borrowed: of struct ranking_row, the heaviest first. */
const GPtrArray *ranking_rows(struct ranking *ranking);

/* 0 for a key that it lacks. */
double ranking_weight_of(const struct ranking *ranking, struct ranking_key key);
double ranking_total(const struct ranking *ranking);
