/* tally.h: adds samples up under keys of the caller's. */
#pragma once

#include "profile/profile.h"

struct tally_key {
    uint64_t parts[3];
};

struct tally_row {
    struct tally_key key;
    double weight; /* the sum of its periods */
    uint64_t count;
    const struct profile_sample *heaviest;
};

struct tally;

struct tally *tally_new(void);
void tally_free(struct tally *tally);
DEFINE_OWNED(tally);

/* Borrows the sample. */
void tally_add(struct tally *tally, struct tally_key key, const struct profile_sample *sample);

/* Borrowed: of struct tally_row, the heaviest first. */
const GPtrArray *tally_rows(struct tally *tally);

/* 0 for a key that it lacks. */
double tally_weight_of(const struct tally *tally, struct tally_key key);
double tally_total(const struct tally *tally);
