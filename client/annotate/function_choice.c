#include "annotate/function_choice.h"

#include <string.h>

#include "base/sorted.h"
#include "base/text.h"
#include "export/summary.h"

enum {
    MAX_CANDIDATES = 5,
    MAX_LISTED_BYTES = 240,
};

struct candidate {
    const struct function *function;
    uint32_t index;
};

enum likeness {
    LIKE_WHOLE,
    LIKE_BARE,
    LIKE_PART,
    LIKE_ANY,
};

/* Cuts off a last group in brackets, unless nothing would be left. */
static void cut_group(char *name, char open, char close)
{
    size_t length = strlen(name);
    if (!length || name[length - 1] != close)
        return;
    for (size_t depth = 0; --length;) {
        depth += (name[length] == close) - (name[length] == open);
        if (!depth) {
            name[length] = '\0';
            return;
        }
    }
}

char *function_bare_name(const char *name)
{
    static const char *const suffixes[] = {" [clone ", ".cold",      ".constprop.", ".isra.",
                                           ".llvm.",   ".lto_priv.", ".part.",      "@"};
    char *bare = g_strdup(name);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char *at = strstr(bare, suffixes[i]);
        /* A Go function may be called main.coldStart, and a stub is not what it leads to. */
        if (at && at > bare && !g_str_equal(at, "@plt") &&
            !(g_str_has_prefix(at, ".cold") && at[5] && at[5] != '.'))
            *at = '\0';
    }
    if (g_str_has_suffix(bare, ") const"))
        bare[strlen(bare) - strlen(" const")] = '\0';
    cut_group(bare, '(', ')');
    cut_group(bare, '<', '>');
    cut_group(bare, '[', ']');
    return bare;
}

static bool is_like(const struct function *function, const char *name, enum likeness likeness)
{
    if (likeness == LIKE_ANY)
        return true;
    if (likeness == LIKE_PART)
        return strcasestr(function->name, name);
    g_autofree char *shown = summary_function_name(function);
    if (likeness == LIKE_WHOLE)
        return g_str_equal(function->name, name) || g_str_equal(shown, name);
    g_autofree char *bare = function_bare_name(function->name);
    return g_str_has_suffix(bare, name) &&
           (strlen(bare) == strlen(name) || strchr(":./ ", bare[strlen(bare) - strlen(name) - 1]));
}

static bool is_in(const struct function *function, const char *module)
{
    const char *path = function->module->path;
    return !module || g_str_equal(path, module) || g_str_equal(basename(path), module);
}

static int hottest_first(const void *left, const void *right)
{
    const struct function *a = ((const struct candidate *)left)->function;
    const struct function *b = ((const struct candidate *)right)->function;
    int order = COMPARE(b->self, a->self);
    return order ? order : COMPARE(b->total, a->total);
}

static GArray *find(const struct analysis *analysis, const char *name, const char *module,
                    enum likeness likeness)
{
    GArray *found = g_array_new(false, false, sizeof(struct candidate));
    for (uint32_t i = 0; i < function_table_size(analysis->functions); i++) {
        const struct function *function = function_table_get(analysis->functions, i);
        if (function_is_code(function) && function->total > 0 && is_in(function, module) &&
            is_like(function, name, likeness))
            g_array_append_vals(found, &(struct candidate){function, i}, 1);
    }
    g_array_sort(found, hottest_first);
    return found;
}

static const struct function *function_in(const GArray *found, guint i)
{
    return g_array_index(found, struct candidate, i).function;
}

static bool list(const GArray *found, const char *lead, bool by_module, struct error *err)
{
    g_autoptr(GString) names = g_string_new(NULL);
    guint n = 0;
    for (; n < MIN(found->len, MAX_CANDIDATES); n++) {
        const struct function *function = function_in(found, n);
        const char *name = by_module ? function->module->path : function->name;
        if (n && names->len + strlen(name) > MAX_LISTED_BYTES)
            break;
        g_string_append_printf(names, "%s\"%s\"", n ? ", " : "", name);
    }
    if (n < found->len)
        g_string_append_printf(names, " and %u more", found->len - n);
    return error_hint(err, "%s %s", lead, names->str);
}

static bool explain_several(const GArray *found, const char *name, struct error *err)
{
    bool has_one_name = true;
    for (guint i = 1; i < found->len; i++)
        has_one_name &= function_in(found, i)->name == function_in(found, 0)->name;
    error_set(err, ERROR_FAILED, 0, NULL, "%u functions are called \"%s\"", found->len, name);
    return list(found, has_one_name ? "choose with --module:" : "give a whole name:", has_one_name,
                err);
}

static bool explain_none(const struct analysis *analysis, const char *name, const char *module,
                         struct error *err)
{
    if (!name)
        error_set(err, ERROR_USAGE, 0, NULL, "no function was named");
    else
        error_set(err, ERROR_NOT_FOUND, 0, NULL, "no function \"%s\" was sampled%s%s", name,
                  module ? " in " : "", module ? module : "");
    g_autoptr(GArray) all = find(analysis, name, NULL, LIKE_ANY);
    if (!all->len)
        return error_hint(err, "the profile has no samples");
    g_autoptr(GArray) elsewhere = find(analysis, name ? name : "", NULL, LIKE_WHOLE);
    if (elsewhere->len)
        return list(elsewhere, "it is in", true, err);
    g_autoptr(GArray) similar = name ? find(analysis, name, NULL, LIKE_PART) : NULL;
    if (similar && similar->len)
        return list(similar, "the profile has", false, err);
    struct text_guess guess = {.typed = name};
    for (guint i = 0; name && i < all->len; i++)
        text_guess_consider(&guess, function_in(all, i)->name);
    return guess.best ? error_hint(err, "did you mean \"%s\"?", guess.best)
                      : list(all, "the hottest are", false, err);
}

bool function_choose(const struct analysis *analysis, const char *name, const char *module,
                     uint32_t *index, struct error *err)
{
    if (!name || !*name)
        return explain_none(analysis, NULL, module, err);
    for (enum likeness likeness = LIKE_WHOLE; likeness <= LIKE_BARE; likeness++) {
        g_autoptr(GArray) found = find(analysis, name, module, likeness);
        if (found->len > 1)
            return explain_several(found, name, err);
        if (found->len) {
            *index = g_array_index(found, struct candidate, 0).index;
            return true;
        }
    }
    return explain_none(analysis, name, module, err);
}
