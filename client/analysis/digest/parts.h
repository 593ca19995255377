/* parts.h: what the makers of each mode's digest share. */
#pragma once

#include "analysis/digest/digest.h"
#include "analysis/digest/places.h"
#include "analysis/digest/ranking.h"
#include "terminal/wording.h"

enum {
    DIGEST_MAX_ROWS = 100
};

struct digest_source {
    struct profile *profile;
    const struct places *places;
    struct digest *digest;
};

typedef void digest_make_fn(const struct digest_source *source);

digest_make_fn digest_make_latency, digest_make_locks, digest_make_memory, digest_make_waits;

G_GNUC_PRINTF(2, 3) void digest_say(struct digest *digest, const char *format, ...);

/* The table's rows are made here. Its title is copied, and the rest must be static. */
struct digest_table *digest_add_table(struct digest *digest, struct digest_table table);

/* Copies one cell for each column, and takes over the facts. Rows past the most are left out. */
void digest_add_row(struct digest_table *table, const char *const *cells, double share,
                    json_t *facts);

void digest_mark(struct digest *digest, uint64_t from_ns, uint64_t length_ns);

static inline const struct profile_sample *digest_sample(const GArray *samples, guint index)
{
    return &g_array_index(samples, struct profile_sample, index);
}

/* A time as JSON has it. */
static inline json_int_t digest_us(double ns)
{
    return (json_int_t)MIN(ns / 1000 + 0.5, 0x1p62);
}
