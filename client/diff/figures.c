#include "diff/figures.h"

#include <string.h>

#define MOST 1e18
#define LEAST 1e-9

/* Gives where it ends, or NULL. A sign, "nan" and "inf" are not numbers here. */
static const char *parse_number(const char *text, double *number)
{
    char *end;
    text += strspn(text, " \t");
    *number = g_ascii_strtod(text, &end);
    return (g_ascii_isdigit(*text) || *text == '.') && end > text && *number <= MOST
               ? end + strspn(end, " \t\r\n")
               : NULL;
}

bool figures_parse_work(const char *text, GArray *amounts)
{
    for (;; text++) {
        double amount;
        text = parse_number(text, &amount);
        if (!text || amount < LEAST)
            return false;
        g_array_append_val(amounts, amount);
        if (*text != ',')
            return !*text;
    }
}

bool figures_parse_percent(const char *text, double *share)
{
    text = parse_number(text, share);
    *share /= 100;
    return text && (!*text || g_str_equal(text, "%"));
}
