/* rounds.h: the broker's periodic visits to its attachments, which also set the pace of the stream.
 * Each round wakes four processes, and that costs more than a second's samples do. So rounds grow
 * rare, and short, while nothing needs them. */
#pragma once

#include "broker/attachment.h"

struct rounds {
    uint64_t restless_ns; /* when an attachment last needed a prompt visit */
    uint64_t full_ns;     /* when calm ones were last visited */
    guint next_calm;      /* whose turn it is */
};

/* Visits attachments, and removes those that are over. Gives the seconds until the next round. */
double rounds_make(struct rounds *rounds, GPtrArray *attachments, const struct rig *rig);
/* Whether none needs a prompt visit. */
bool rounds_are_calm(const GPtrArray *attachments);
/* The pace of a recording that stands for days. */
double rounds_standing_s(const Pcd__RecordRequest *request);

#define ROUNDS_PROMPT_S 0.25
