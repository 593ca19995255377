/* condition.h: one flag of a filter, with its value. */
#pragma once

#include <regex.h>

#include "analysis/filter.h"

struct condition {
    enum filter_kind kind;
    char *text;
    uint64_t number; /* an ID, or a time in ns */
    regex_t *pattern;
};

struct condition *condition_new(enum filter_kind kind, const char *value, struct error *err);
void condition_free(struct condition *condition);
DEFINE_OWNED(condition);

/* Such as "--pid". */
const char *condition_flag(enum filter_kind kind);
/* As it would be typed in a shell. */
void condition_describe(const struct condition *condition, GString *out);

static inline bool condition_is_on_threads(enum filter_kind kind)
{
    return kind <= FILTER_COMM;
}

bool condition_matches_thread(const struct condition *condition, const struct profile *profile,
                              const struct profile_thread *thread);
/* A kernel function matches with or without its "_[k]". */
bool condition_matches_function(const struct condition *condition, const char *name,
                                bool is_kernel);
