#include "terminal/wording.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

struct word word_count(uint64_t count)
{
    char digits[24];
    int n_digits = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct word word = {{0}};
    char *to = word.text;
    for (int i = 0; i < n_digits; i++) {
        if (i && (n_digits - i) % 3 == 0)
            *to++ = ',';
        *to++ = digits[i];
    }
    return word;
}

struct word word_amount(double amount)
{
    static const char *const prefixes[] = {"", " k", " M", " G", " T"};
    size_t power = 0;
    for (; amount >= 1000 && power + 1 < COUNT_OF(prefixes); power++)
        amount /= 1000;
    struct word word = {"unknown"};
    if (!isnan(amount))
        snprintf(word.text, sizeof word.text, "%.*f%s", power || (amount > 0 && amount < 10),
                 amount, prefixes[power]);
    return word;
}

struct word word_bytes(double bytes)
{
    struct word word = {"unknown"};
    g_autofree char *text = bytes >= 0 && bytes < 0x1p63
                                ? g_format_size_full((uint64_t)bytes, G_FORMAT_SIZE_IEC_UNITS)
                                : NULL;
    g_auto(GStrv) parts =
        text ? g_strsplit(text, "\u00a0", 2) : NULL; /* a space that does not break */
    if (parts)
        snprintf(word.text, sizeof word.text, "%s%s%s", parts[0], parts[1] ? " " : "",
                 parts[1] ? parts[1] : "");
    return word;
}

struct word word_percent(double share)
{
    struct word word;
    double percent = round(100 * share);
    snprintf(word.text, sizeof word.text, "%.0f%%", share < 1 - 1e-9 ? MIN(percent, 99) : percent);
    return word;
}

struct word word_seconds(uint64_t ns)
{
    struct word word;
    double seconds = clock_seconds(ns);
    bool is_whole = seconds >= 1 && fabs(seconds - round(seconds)) < 0.05;
    snprintf(word.text, sizeof word.text, "%.*f s", is_whole ? 0 : seconds < 0.1 ? 3 : 1, seconds);
    return word;
}

struct word word_duration(double ns)
{
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    size_t power = 0;
    for (; ns >= 999.5 && power + 1 < COUNT_OF(units); power++)
        ns /= 1000;
    struct word word;
    snprintf(word.text, sizeof word.text, "%.*f %s",
             !power || ns >= 99.95 ? 0
             : ns >= 9.995         ? 1
                                   : 2,
             ns, units[power]);
    return word;
}

struct word word_time(int64_t unix_ns, const char *format)
{
    struct word word;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(unix_ns / (int64_t)NS_PER_S);
    g_autofree char *text = g_date_time_format(time, format);
    g_strlcpy(word.text, text, sizeof word.text);
    return word;
}

char *wording_shell_word(const char *text)
{
    bool is_plain =
        *text && !text[strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-./:=+,@")];
    return is_plain ? g_strdup(text) : g_shell_quote(text);
}

void wording_add_line(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(line);
    g_string_append_printf(out, "%s\n", printable);
}
