#include "push/protocol.h"

#include <string.h>

static const struct protocol *const protocols[] = {&pyroscope_protocol, &otlp_protocol};

const struct protocol *protocol_by_name(const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(protocols); i++)
        if (g_str_equal(name, protocols[i]->name))
            return protocols[i];
    error_set(err, ERROR_USAGE, 0, "use pyroscope or otlp", "there is no protocol \"%s\"", name);
    return NULL;
}

bool protocol_check_tags(const struct protocol *protocol, const GArray *tags, struct error *err)
{
    for (guint i = 0; i < tags->len; i++) {
        const char *found = strpbrk(tags_at(tags, i)->value, protocol->reserved);
        if (found)
            return error_set(err, ERROR_USAGE, 0, "leave it out; each tag needs a --tag of its own",
                             "the tag %s has \"%c\" in its value, which %s cannot carry",
                             tags_at(tags, i)->key, *found, protocol->name);
    }
    return true;
}

/* No error quotes the address, which may have a secret in it. */
static bool check_address(const char *address, GUri *uri, struct error *err)
{
    const char *hint = "put credentials in --header-file, where other users cannot see them";
    if (strchr(address, '@') && (!uri || g_uri_get_userinfo(uri)))
        return error_set(err, ERROR_USAGE, 0, hint, "--url has a user or a password in it");
    bool is_plain = true;
    for (const char *at = address; *at; at++)
        is_plain &= g_ascii_isgraph(*at) && *at != '\\';
    if (!uri || !is_plain || !g_uri_get_host(uri) || !*g_uri_get_host(uri) ||
        !g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(uri)))
        return error_set(err, ERROR_USAGE, 0, "write it like http://HOST:4040 or https://HOST/PATH",
                         "--url is not an HTTP address");
    if (g_uri_get_query(uri) || g_uri_get_fragment(uri))
        return error_set(err, ERROR_USAGE, 0,
                         "labels go in --tag, and credentials in --header-file",
                         "--url has a part after ? or #");
    return true;
}

char *protocol_url(const struct protocol *protocol, const char *address, struct error *err)
{
    g_autoptr(GUri) uri = g_uri_parse(address, G_URI_FLAGS_ENCODED, NULL);
    if (!check_address(address, uri, err))
        return NULL;
    g_autoptr(GString) path = g_string_new(g_uri_get_path(uri));
    while (g_str_has_suffix(path->str, "/"))
        g_string_truncate(path, path->len - 1);
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        if (protocols[i] != protocol && g_str_has_suffix(path->str, protocols[i]->path)) {
            error_set(err, ERROR_USAGE, 0, NULL, "--url ends in %s, but the protocol is %s",
                      protocols[i]->path, protocol->name);
            error_hint(err, "use --protocol %s, or leave out that path", protocols[i]->name);
            return NULL;
        }
    }
    if (!g_str_has_suffix(path->str, protocol->path))
        g_string_append(path, protocol->path);
    return g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(uri), NULL, g_uri_get_host(uri),
                      g_uri_get_port(uri), path->str, NULL, NULL);
}
