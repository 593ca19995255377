#include "web/page/literal.h"

#include <math.h>

#include "base/text.h"

static void add_key(const char *key, GString *out)
{
    if (key)
        g_string_append(g_string_append(g_string_append_c(out, '"'), key), "\":");
}

static bool is_plain(const char *text)
{
    for (; *text; text++)
        if (!g_ascii_isprint(*text))
            return false;
    return true;
}

static void add_string(const char *text, GString *out)
{
    g_autofree char *printable = is_plain(text) ? NULL : text_printable(text);
    g_string_append_c(out, '"');
    for (const char *at = printable ? printable : text; *at; at++) {
        if (*at == '"' || *at == '\\')
            g_string_append_c(out, '\\');
        /* With no "<" in it, nothing can end the element that holds it. */
        if (*at == '<')
            g_string_append(out, "\\u003c");
        else
            g_string_append_c(out, *at);
    }
    g_string_append_c(out, '"');
}

void literal_text(const char *key, const char *text, GString *out)
{
    add_key(key, out);
    if (text)
        add_string(text, out);
    else
        g_string_append(out, "null");
    g_string_append_c(out, ',');
}

void literal_number(const char *key, double number, GString *out)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    add_key(key, out);
    g_string_append(out, isfinite(number) ? g_ascii_dtostr(digits, sizeof digits, number) : "null");
    g_string_append_c(out, ',');
}

void literal_open(const char *key, char bracket, GString *out)
{
    add_key(key, out);
    g_string_append_c(out, bracket);
}

void literal_close(char bracket, GString *out)
{
    if (out->str[out->len - 1] == ',')
        g_string_truncate(out, out->len - 1);
    g_string_append_c(out, bracket);
    g_string_append_c(out, ',');
}

/* It recurses only as deep as our own documents go. NOLINTNEXTLINE(misc-no-recursion) */
static void add_json(const char *key, json_t *value, GString *out)
{
    if (json_is_object(value)) {
        literal_open(key, '{', out);
        for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
            add_json(json_object_iter_key(at), json_object_iter_value(at), out);
        literal_close('}', out);
    } else if (json_is_array(value)) {
        literal_open(key, '[', out);
        for (size_t i = 0; i < json_array_size(value); i++)
            add_json(NULL, json_array_get(value, i), out);
        literal_close(']', out);
    } else if (json_is_number(value)) {
        literal_number(key, json_number_value(value), out);
    } else if (json_is_boolean(value)) {
        add_key(key, out);
        g_string_append(out, json_is_true(value) ? "true," : "false,");
    } else {
        literal_text(key, json_string_value(value), out);
    }
}

void literal_json(const char *key, json_t *value, GString *out)
{
    add_json(key, value, out);
    json_decref(value);
}
