#include "diff/stable_name.h"

#include <string.h>

#define DIGITS G_CSET_DIGITS
#define HEX_DIGITS G_CSET_DIGITS "abcdef"

/* A marker and the run of characters after it, which differ from build to build. */
static const struct ornament {
    const char *marker;
    const char *filling;
    size_t least;       /* characters of filling */
    const char *closer; /* or NULL: the name must end, or go on with "." or " " */
    const char *left;   /* what takes its place */
} ornaments[] = {
    {" [clone ", G_CSET_a_2_z DIGITS "._", 1, "]", ""},
    {" (.llvm.", DIGITS, 1, ")", ""},
    {".isra.", DIGITS, 1, NULL, ""},
    {".constprop.", DIGITS, 1, NULL, ""},
    {".part.", DIGITS, 1, NULL, ""},
    {".cold.", DIGITS, 1, NULL, ""},
    {".cold", "", 0, NULL, ""},
    {".lto_priv.", DIGITS, 1, NULL, ""},
    {".localalias", "", 0, NULL, ""},
    {".llvm.", DIGITS "ABCDEF", 1, NULL, ""},
    {".__uniq.", DIGITS, 1, NULL, ""},
    {".specialized.", DIGITS, 1, NULL, ""},
    {".abi0", "", 0, NULL, ""},
    {"@@", G_CSET_A_2_Z DIGITS "._", 1, NULL, ""},
    {"@GLIBC", G_CSET_A_2_Z DIGITS "._", 1, NULL, ""},
    {"::h", HEX_DIGITS, 16, NULL, ""}, /* Rust's older names */
    {"[", HEX_DIGITS, 12, "]", ""},    /* and its newer ones */
    {"$$Lambda", "$/.x" HEX_DIGITS, 1, "", "$$Lambda"},
};

/* How many bytes the ornament takes up here, or 0. */
static size_t ornament_length(const struct ornament *ornament, const char *at)
{
    size_t length = strlen(ornament->marker);
    if (strncmp(at, ornament->marker, length) != 0)
        return 0;
    size_t filled = strspn(at + length, ornament->filling);
    if (filled < ornament->least)
        return 0;
    length += filled;
    if (!ornament->closer)
        return strchr(". ", at[length]) ? length : 0;
    size_t closer_length = strlen(ornament->closer);
    if (!closer_length) { /* the filling may have run into the method's name */
        while (filled && g_ascii_isalpha(at[length]) && at[length - 1] != '.')
            length--, filled--;
        return length - (at[length - 1] == '.');
    }
    return strncmp(at + length, ornament->closer, closer_length) == 0 ? length + closer_length : 0;
}

char *stable_name_of_function(const char *name)
{
    GString *stable = g_string_new(NULL);
    for (const char *at = name; *at;) {
        size_t length = 0;
        for (size_t i = 0; at > name && !length && i < COUNT_OF(ornaments); i++) {
            length = *at == *ornaments[i].marker ? ornament_length(&ornaments[i], at) : 0;
            if (length)
                g_string_append(stable, ornaments[i].left);
        }
        if (!length)
            g_string_append_c(stable, *at);
        at += MAX(length, 1);
    }
    return g_string_free(stable, false);
}

static bool is_version_or_hash(const char *word, size_t length)
{
    bool has_v = *word == 'v' && length > 1;
    return strspn(word + has_v, DIGITS) + has_v == length ||
           (length >= 8 && strspn(word, HEX_DIGITS) == length);
}

char *stable_name_of_module(const char *path)
{
    g_autofree char *base = g_strdup(basename(path));
    if (g_str_has_suffix(base, " (deleted)"))
        base[strlen(base) - strlen(" (deleted)")] = '\0';
    size_t length = strcspn(base, ".-");
    GString *stable = g_string_new_len(base, (gssize)length);
    for (const char *at = base + length; *at; at += 1 + length) {
        length = strcspn(at + 1, ".-");
        if (!is_version_or_hash(at + 1, length))
            g_string_append_len(stable, at, (gssize)(1 + length));
    }
    return g_string_free(stable, false);
}

static bool is_address(const char *text)
{
    return g_str_has_prefix(text, "0x") && text[2] && !text[2 + strspn(text + 2, HEX_DIGITS)];
}

char *stable_name_of_stand_in(const char *name)
{
    size_t length = strlen(name);
    if (is_address(name) || g_str_equal(name, "[unknown]"))
        return g_strdup("");
    const char *plus = strrchr(name, '+');
    if (plus && is_address(plus + 1))
        return g_strndup(name, (size_t)(plus - name));
    if (*name == '[' && name[length - 1] == ']' && strstr(name, ".so"))
        return g_strndup(name + 1, length - 2);
    return NULL;
}
