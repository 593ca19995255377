#include "worker/os_release.h"

#include <string.h>

#include "base/owned.h"

enum {
    MAX_FILE_BYTES = 8 << 10,
    MAX_VALUE_BYTES = 40,
};

/* As in a shell, the last assignment counts. */
static char *value_of(char **lines, const char *prefix)
{
    const char *value = "";
    for (; *lines; lines++)
        if (g_str_has_prefix(*lines, prefix))
            value = g_strchomp(*lines) + strlen(prefix);
    const char *quote = *value == '"' ? "\"" : *value == '\'' ? "'" : "";
    value += strlen(quote);
    size_t length = strspn(value, "abcdefghijklmnopqrstuvwxyz0123456789._-");
    bool is_plain = g_ascii_isalnum(*value) && strcmp(value + length, quote) == 0;
    return is_plain && length && length <= MAX_VALUE_BYTES ? g_strndup(value, length) : NULL;
}

char *os_release_distribution(int fd)
{
    char text[MAX_FILE_BYTES + 1] = {0};
    if (pread(fd, text, MAX_FILE_BYTES, 0) <= 0)
        return NULL;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autofree char *id = value_of(lines, "ID=");
    g_autofree char *version = value_of(lines, "VERSION_ID=");
    return id ? g_strjoin(" ", id, version, NULL) : NULL;
}
