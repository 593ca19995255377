/* tags.h: the labels of a profile, in the order first set. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

/* The name of what was profiled, in whichever way a protocol spells that. */
#define TAG_SERVICE "service_name"

struct tag {
    char *key;
    char *value; /* printable, and never empty */
};

/* Of struct tag. */
GArray *tags_new(void);
/* Replaces the key's value. An empty one is left out. */
void tags_set(GArray *tags, const char *key, const char *untrusted);
/* Takes KEY=VALUE, as a user typed it. */
bool tags_parse(GArray *tags, const char *text, struct error *err);

static inline struct tag *tags_at(const GArray *tags, size_t index)
{
    return &g_array_index(tags, struct tag, index);
}
