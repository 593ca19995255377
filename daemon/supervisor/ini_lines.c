#include "supervisor/ini_lines.h"

#include <errno.h>
#include <ini.h>
#include <string.h>

/* inih reports keys only. This one follows each section's line, so that an empty one is seen. */
#define OPENING_KEY "\001"

struct reading {
    FILE *file;
    ini_line_fn *on_line;
    void *context;
    int line;
    bool owes_opening;
    bool has_failed;
    struct error *err;
};

static void drop_comment(char *text)
{
    for (char *mark = text; (mark = strpbrk(mark, "#;")); mark++) {
        if (mark == text || g_ascii_isspace(mark[-1])) {
            *mark = '\0';
            return;
        }
    }
}

static bool check_line(const char *text, int room, struct error *err)
{
    if (strlen(text) + 3 > (size_t)room)
        return error_set(err, ERROR_MALFORMED, 0,
                         "a list can be spread over lines that repeat its key",
                         "the line is longer than %d bytes", room - 3);
    bool is_section = text[0] == '[' && strchr(text, ']') == text + strlen(text) - 1;
    return !*text || is_section || (text[0] != '[' && strchr(text, '=')) ||
           error_set(err, ERROR_MALFORMED, 0, "write [section] or key = value; # starts a comment",
                     "the line is neither a section nor a setting");
}

/* Hands inih trimmed lines, since it takes an indented one to continue the one before. */
static char *next_line(char *buffer, int room, void *context)
{
    struct reading *r = context;
    if (r->owes_opening && !r->has_failed) {
        r->owes_opening = false;
        return g_strlcpy(buffer, OPENING_KEY "=", (size_t)room) ? buffer : NULL;
    }
    g_autofree char *raw = NULL;
    ssize_t size = r->has_failed ? -1 : getline(&raw, &(size_t){0}, r->file);
    if (size < 0)
        return NULL;
    r->line++;
    if (memchr(raw, '\0', (size_t)size)) {
        r->has_failed = !error_set(r->err, ERROR_MALFORMED, 0, "save the file as UTF-8",
                                   "the line is not UTF-8 text");
        return NULL;
    }
    char *text = raw + (r->line == 1 && g_str_has_prefix(raw, "\xef\xbb\xbf") ? 3 : 0);
    drop_comment(text);
    r->has_failed = !check_line(g_strstrip(text), room, r->err);
    r->owes_opening = text[0] == '[';
    g_strlcpy(buffer, text, (size_t)room);
    return r->has_failed ? NULL : buffer;
}

static int on_key(void *context, const char *section, const char *key, const char *value)
{
    struct reading *r = context;
    g_autofree char *trimmed = g_strstrip(g_strdup(section));
    r->has_failed = !r->on_line(r->context, r->line, trimmed, strcmp(key, OPENING_KEY) ? key : NULL,
                                value, r->err);
    return true;
}

bool ini_lines_read(FILE *file, ini_line_fn *on_line, void *context, int *line, struct error *err)
{
    struct reading r = {.file = file, .on_line = on_line, .context = context, .err = err};
    ini_parse_stream(next_line, &r, on_key, &r);
    *line = r.line;
    return !r.has_failed &&
           (!ferror(file) || error_set(err, ERROR_FAILED, errno, NULL, "the read failed"));
}
