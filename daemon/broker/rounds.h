/* rounds.h: the broker's periodic visits to its attachments, which also set the pace of the stream.
 * Each round wakes four processes, and that costs more than a second's samples do. So rounds grow
 * rare, and short, while nothing needs them. */
#pragma once

#include "broker/attachment.h"

struct rounds {
    uint64_t restless_ns; /* when an attachment last needed a prompt visit */
    guint next_calm;      /* whose turn it is */
};

/* Visits attachments, and removes those that are over. Gives the seconds until the next round. */
double rounds_make(struct rounds *rounds, GPtrArray *attachments, const struct rig *rig);

#define ROUNDS_PROMPT_S 0.25
