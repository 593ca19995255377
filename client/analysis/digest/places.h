/* places.h: sums a stack up as its author would: by the innermost function of the program's own,
 * what that had called, and its caller. The frames of libraries say little about a wait. */
#pragma once

#include "analysis/function_table.h"
#include "terminal/json_value.h"

struct places;

/* Borrows both. */
struct places *places_new(const struct profile *profile, const struct function_table *functions);
void places_free(struct places *places);
DEFINE_OWNED(places);

/* Equal for stacks that come to the same place. */
uint64_t places_key(const struct places *places, uint32_t stack);

struct place_words {
    char *where; /* "take_order → pthread_mutex_lock" */
    const char *caller;
};

struct place_words places_describe(const struct places *places, uint32_t stack);

static inline void place_words_clear(struct place_words *words)
{
    g_free(words->where);
}

#define OWNED_PLACE_WORDS __attribute__((cleanup(place_words_clear))) struct place_words

/* An object with "function", "callee" and "caller", to which those of `more` are moved. */
json_t *places_facts(const struct places *places, uint32_t stack, json_t *more);

/* The name of the variable that a sample waited on, or else its address. For g_free; NULL if it
 * has neither. */
char *places_lock_name(const struct profile *profile, const struct profile_detail *detail);
