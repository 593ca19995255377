#include "push/tags.h"

#include <string.h>

#include "base/text.h"

#define KEY_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_."

/* With our own labels, these stay within what Pyroscope takes by default. */
enum {
    MAX_TYPED_TAGS = 16,
    MAX_KEY_BYTES = 128,
    MAX_VALUE_CHARACTERS = 512,
};

static void clear_tag(void *element)
{
    struct tag *tag = element;
    g_free(tag->key);
    g_free(tag->value);
}

GArray *tags_new(void)
{
    GArray *tags = g_array_new(false, false, sizeof(struct tag));
    g_array_set_clear_func(tags, clear_tag);
    return tags;
}

static struct tag *find(const GArray *tags, const char *key)
{
    for (guint i = 0; i < tags->len; i++)
        if (g_str_equal(tags_at(tags, i)->key, key))
            return tags_at(tags, i);
    return NULL;
}

void tags_set(GArray *tags, const char *key, const char *untrusted)
{
    g_autofree char *value = g_strstrip(text_printable(untrusted));
    if (g_utf8_strlen(value, -1) > MAX_VALUE_CHARACTERS)
        *g_utf8_offset_to_pointer(value, MAX_VALUE_CHARACTERS) = '\0';
    if (!*value)
        return;
    if (!find(tags, key))
        g_array_append_vals(tags, &(struct tag){g_strdup(key), NULL}, 1);
    struct tag *tag = find(tags, key);
    g_free(tag->value);
    tag->value = MOVE(value);
}

bool tags_parse(GArray *tags, const char *text, struct error *err)
{
    const char *equals = strchr(text, '=');
    g_autofree char *value = g_strstrip(g_strdup(equals ? equals + 1 : ""));
    if (!equals || !*value)
        return error_set(err, ERROR_USAGE, 0, "write it as KEY=VALUE, like env=prod",
                         "the tag \"%s\" has no value", text);
    g_autofree char *key = g_strndup(text, (size_t)(equals - text));
    if (!*key || key[strspn(key, KEY_CHARACTERS)] || g_ascii_isdigit(*key) || *key == '.' ||
        g_str_has_prefix(key, "__") || strlen(key) > MAX_KEY_BYTES)
        return error_set(err, ERROR_USAGE, 0,
                         "use letters, digits, _ and dots, and begin with a letter",
                         "\"%s\" is no key for a tag", key);
    g_autofree char *printable = text_printable(value);
    if (!g_str_equal(printable, value) || g_utf8_strlen(value, -1) > MAX_VALUE_CHARACTERS) {
        error_set(err, ERROR_USAGE, 0, NULL, "the tag %s has a value that no label can have", key);
        return error_hint(err, "use up to %d printable characters", MAX_VALUE_CHARACTERS);
    }
    if (find(tags, key))
        return error_set(err, ERROR_USAGE, 0, "keep one of them", "the tag %s is given twice", key);
    if (tags->len == MAX_TYPED_TAGS)
        return error_set(err, ERROR_USAGE, 0,
                         "leave some out: stores limit the labels of a profile",
                         "there are more than %d tags", MAX_TYPED_TAGS);
    tags_set(tags, key, value);
    return true;
}
