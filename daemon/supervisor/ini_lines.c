#include "supervisor/ini_lines.h"

#include <errno.h>
#include <ini.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0" /* comes with text that is pasted from a web page */

struct reading {
    FILE *file;
    GString *text;
    char *section; /* whole: inih cuts a long one short */
    ini_line_fn *on_line;
    void *context;
    int line;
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

/* A line ends in LF, CRLF or CR. A NUL ends it too, and is kept for the caller to refuse. */
static bool read_line(FILE *file, GString *text)
{
    g_string_truncate(text, 0);
    int c = getc(file);
    for (; c != EOF && c != '\n' && c != '\r'; c = getc(file)) {
        g_string_append_c(text, (char)c);
        if (!c)
            return true;
    }
    int after = c == '\r' ? getc(file) : '\n';
    if (after != '\n')
        ungetc(after, file);
    return c != EOF || text->len;
}

/* Hands inih trimmed lines, since it takes an indented one to continue the one before. */
static char *next_line(char *buffer, int room, void *context)
{
    struct reading *r = context;
    if (r->has_failed || !read_line(r->file, r->text))
        return NULL;
    r->line++;
    if (strlen(r->text->str) != r->text->len) {
        r->has_failed = !error_set(r->err, ERROR_MALFORMED, 0, "save the file as UTF-8",
                                   "the line is not UTF-8 text");
        return NULL;
    }
    g_string_replace(r->text, BYTE_ORDER_MARK, "", 0);
    g_string_replace(r->text, NO_BREAK_SPACE, " ", 0);
    char *text = r->text->str;
    drop_comment(text);
    r->has_failed = !check_line(g_strstrip(text), room, r->err);
    /* inih reports keys only, so an empty section would go unseen. */
    if (!r->has_failed && text[0] == '[') {
        g_free(r->section);
        r->section = g_strstrip(g_strndup(text + 1, strcspn(text + 1, "]")));
        r->has_failed = !r->on_line(r->context, r->line, r->section, NULL, "", r->err);
    }
    g_strlcpy(buffer, text, (size_t)room);
    return r->has_failed ? NULL : buffer;
}

static int on_key(void *context, G_GNUC_UNUSED const char *section, const char *key,
                  const char *value)
{
    struct reading *r = context;
    r->has_failed = !r->on_line(r->context, r->line, r->section, key, value, r->err);
    return true;
}

bool ini_lines_read(FILE *file, ini_line_fn *on_line, void *context, int *line, struct error *err)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct reading r = {
        .file = file, .text = text, .on_line = on_line, .context = context, .err = err};
    ini_parse_stream(next_line, &r, on_key, &r);
    int os_errno = errno;
    g_free(r.section);
    *line = MAX(r.line, 1);
    return !r.has_failed &&
           (!ferror(file) || error_set(err, ERROR_FAILED, os_errno, "name a file that can be read",
                                       "the read failed"));
}
