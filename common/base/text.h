/* text.h: handling of words that came from outside. Results are freed with g_free. */
#pragma once

#include "base/owned.h"

/* Valid UTF-8 on one line, in which nothing can steer a terminal or reorder what it shows. */
char *text_printable(const char *text);

/* Reads a whole decimal number from `least` to `most`. */
bool text_to_number(const char *text, uint64_t least, uint64_t most, uint64_t *number);

/* Finds, among the words it is shown, the one that `typed` most likely misspells. */
struct text_guess {
    const char *typed;
    const char *best; /* borrowed; NULL while nothing is close */
    size_t distance;
};
void text_guess_consider(struct text_guess *guess, const char *word);
