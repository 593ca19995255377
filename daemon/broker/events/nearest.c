#include "broker/events/nearest.h"

#include "base/text.h"

enum {
    MAX_SUGGESTED = 3
};

bool nearest_suggest(const char *typed, const GPtrArray *names, struct error *err)
{
    const char *found[MAX_SUGGESTED + 1] = {0};
    size_t n_found = 0;
    for (; n_found < MAX_SUGGESTED; n_found++) {
        struct text_guess guess = {.typed = typed};
        for (guint i = 0; i < names->len; i++)
            if (!g_strv_contains(found, names->pdata[i]))
                text_guess_consider(&guess, names->pdata[i]);
        if (!guess.best)
            break;
        found[n_found] = guess.best;
    }
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < n_found; i++)
        g_string_append_printf(list, "%s\"%s\"",
                               !i                ? ""
                               : i + 1 < n_found ? ", "
                                                 : " or ",
                               found[i]);
    return n_found && error_hint(err, "did you mean %s?", list->str);
}
