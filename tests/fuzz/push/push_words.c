/* push_words.c: a store's address, a tag, and a container's name on its way into a label. */
#include "../fuzz.h"

#include "push/protocol.h"

static void check_label(const char *text)
{
    g_autoptr(GArray) tags = tags_new();
    tags_set(tags, TAG_SERVICE, "unknown");
    tags_set(tags, TAG_SERVICE, text);
    tags_set(tags, "container", "unknown");
    tags_set(tags, "container", text);
    OWNED(parcel) parcel = parcel_new();
    pyroscope_protocol.encode(&(Pprof__Profile)PPROF__PROFILE__INIT, tags, parcel);
    g_autoptr(GHashTable) query = g_uri_parse_params(parcel->query->str, -1, "&", 0, NULL);
    REQUIRE(query &&
            g_regex_match_simple("^[\\w.-]+\\{container=[^{},=\\n]+\\}$",
                                 g_hash_table_lookup(query, "name"), G_REGEX_DOLLAR_ENDONLY, 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    struct error err;
    g_autofree char *url = protocol_url(&pyroscope_protocol, text, &err);
    REQUIRE(!url || (g_str_has_prefix(url, "http") && g_str_has_suffix(url, "/ingest") &&
                     !strpbrk(url, "?# \r\n")));
    g_autoptr(GArray) tags = tags_new();
    if (tags_parse(tags, text, &err))
        REQUIRE(tags->len == 1 && !strpbrk(tags_at(tags, 0)->key, "{},= "));
    check_label(text);
    return 0;
}
