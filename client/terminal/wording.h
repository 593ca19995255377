/* wording.h: figures as people read them. Each result is a value, to be used as `.text`. */
#pragma once

#include "base/owned.h"

struct word {
    char text[40];
};

/* "4,990" */
struct word word_count(uint64_t count);
/* "0.5", "617", "12.3 k", "4.1 G", or "unknown" for NAN */
struct word word_amount(double amount);
/* "12.5 MiB" */
struct word word_bytes(double bytes);
/* "42%". A share short of the whole is never "100%". */
struct word word_percent(double share);
/* "10 s", "2.5 s" */
struct word word_seconds(uint64_t ns);
/* "85 µs", "1.25 ms", "12.3 s" */
struct word word_duration(double ns);

/* In UTC, by a format of g_date_time_format. */
struct word word_time(int64_t unix_ns, const char *format);

/* The text as one word of a shell command, for g_free. */
char *wording_shell_word(const char *text);
/* Appends a line that is safe for a terminal, whatever the arguments hold. */
G_GNUC_PRINTF(2, 3) void wording_add_line(GString *out, const char *format, ...);
