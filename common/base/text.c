#include "base/text.h"

#include <string.h>

enum {
    LONGEST_GUESS = 64
};

static bool is_control(gunichar c)
{
    GUnicodeType type = g_unichar_type(c);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *text_printable(const char *text)
{
    char *valid = g_utf8_make_valid(text, -1);
    char *to = valid;
    for (const char *from = valid; *from;) {
        gunichar c = g_utf8_get_char(from);
        from = g_utf8_next_char(from);
        to += g_unichar_to_utf8(is_control(c) ? ' ' : c, to);
    }
    *to = '\0';
    return valid;
}

bool text_to_number(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
    return g_ascii_string_to_unsigned(text, 10, least, most, number, NULL);
}

/* Edits between two words, where swapping neighbours is one edit and case is none. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t cost[LONGEST_GUESS + 1][LONGEST_GUESS + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t best = i + j;
            if (i && j) {
                bool differs = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
                best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1U;
                best = MIN(best, (size_t)cost[i - 1][j - 1] + differs);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_length][b_length];
}

void text_guess_consider(struct text_guess *guess, const char *word)
{
    size_t typed_length = strlen(guess->typed);
    size_t word_length = strlen(word);
    if (typed_length > LONGEST_GUESS || word_length > LONGEST_GUESS)
        return;
    size_t distance = edit_distance(guess->typed, typed_length, word, word_length);
    bool close =
        distance <= 1 + typed_length / 5 || (typed_length > 2 && strstr(word, guess->typed));
    if (close && (!guess->best || distance < guess->distance)) {
        guess->best = word;
        guess->distance = distance;
    }
}
