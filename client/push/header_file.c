#include "push/header_file.h"

#include <errno.h>
#include <string.h>

#include "base/io.h"

#define FORM_HINT "write one header on each line, like \"Authorization: Bearer TOKEN\""
#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "!#$%&'*+-.^_`|~"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    MAX_FILE_BYTES = 32 << 10,
    LEAST_SECRET_BYTES = 4,
};

static bool describes_the_body(const char *name)
{
    static const char *const ours[] = {"content-encoding", "content-length", "content-type",
                                       "transfer-encoding", NULL};
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_strv_contains(ours, lower);
}

static bool add_line(GPtrArray *headers, char *line, struct error *err)
{
    char *colon = strchr(line, ':');
    if (colon)
        *colon = '\0';
    const char *name = g_strchomp(line);
    if (!colon || !*name || name[strspn(name, NAME_CHARACTERS)])
        return error_set(err, ERROR_USAGE, 0, FORM_HINT,
                         "it does not begin with a name and a colon");
    const char *value = g_strstrip(colon + 1);
    if (!*value)
        return error_set(err, ERROR_USAGE, 0, FORM_HINT, "the header has no value");
    for (const char *at = value; *at; at++)
        if (!g_ascii_isprint(*at) && *at != '\t')
            return error_set(err, ERROR_USAGE, 0, "type it again, in plain ASCII",
                             "the value has a control character, or one that is not ASCII");
    if (describes_the_body(name))
        return error_set(err, ERROR_USAGE, 0, "remove that line", "pcctl sets %s itself", name);
    g_ptr_array_add(headers, g_strconcat(name, ": ", value, NULL));
    return true;
}

GPtrArray *header_file_parse(const char *text, size_t size, struct error *err)
{
    if (size && memchr(text, '\0', size)) {
        error_set(err, ERROR_USAGE, 0, "save it as plain text in UTF-8, not UTF-16",
                  "it has NUL bytes");
        return NULL;
    }
    g_autofree char *whole = g_strndup(size ? text : "", size);
    size_t skipped = g_str_has_prefix(whole, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    g_autoptr(GString) plain = g_string_new(whole + skipped);
    g_string_replace(plain, "\r\n", "\n", 0);
    g_auto(GStrv) lines = g_strsplit_set(plain->str, "\r\n", -1);
    g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; lines[i]; i++) {
        char *line = g_strstrip(lines[i]);
        if (*line && *line != '#' && !add_line(headers, line, err)) {
            error_prefix(err, "line %zu", i + 1);
            return NULL;
        }
    }
    if (headers->len)
        return MOVE(headers);
    error_set(err, ERROR_USAGE, 0, FORM_HINT, "it has no header");
    return NULL;
}

GPtrArray *header_file_read(const char *path, struct error *err)
{
    g_autoptr(FILE) file = fopen(path, "re");
    g_autofree char *text = g_malloc(MAX_FILE_BYTES + 1);
    size_t size = file ? fread(text, 1, MAX_FILE_BYTES + 1, file) : 0;
    if (!file || ferror(file)) {
        /* A header that was typed in place of its file must not reach a log. */
        error_set(err, ERROR_FAILED, errno, "--header-file names a file that holds the headers",
                  "cannot read %s", strchr(path, ':') ? "the header file" : path);
        return NULL;
    }
    GPtrArray *headers = NULL;
    if (size > MAX_FILE_BYTES)
        error_set(err, ERROR_USAGE, 0, FORM_HINT, "it is larger than %d KiB", MAX_FILE_BYTES >> 10);
    else
        headers = header_file_parse(text, size, err);
    if (!headers)
        error_prefix(err, "%s", path);
    return headers;
}

void header_file_redact(const GPtrArray *headers, GString *text)
{
    for (guint i = 0; headers && i < headers->len; i++) {
        /* By words, since a server may quote a token without its "Bearer". */
        g_auto(GStrv) words = g_strsplit_set(strchr(headers->pdata[i], ' ') + 1, " \t;,=\"", -1);
        for (char **word = words; *word; word++)
            if (strlen(*word) >= LEAST_SECRET_BYTES)
                g_string_replace(text, *word, "***", 0);
    }
}
