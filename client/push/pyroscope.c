/* pyroscope.c: pprof for /ingest. The labels travel in the query, as SERVICE{KEY=VALUE,...}. */
#include <inttypes.h>

#include "base/clock.h"
#include "export/pprof.h"
#include "push/protocol.h"

#define SERVICE_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-"
/* That syntax has no escapes. */
#define RESERVED "{},="

static GString *series_name(const GArray *tags)
{
    GString *name = g_string_new("{");
    const char *comma = "";
    for (guint i = 0; i < tags->len; i++) {
        const struct tag *tag = tags_at(tags, i);
        g_autofree char *value = g_strdelimit(g_strdup(tag->value), RESERVED, '_');
        if (g_str_equal(tag->key, TAG_SERVICE)) {
            g_string_prepend(name, g_strcanon(value, SERVICE_CHARACTERS, '_'));
        } else {
            g_string_append_printf(name, "%s%s=%s", comma, tag->key, value);
            comma = ",";
        }
    }
    return g_string_append_c(name, '}');
}

static void encode(const Pprof__Profile *profile, const GArray *tags, struct parcel *parcel)
{
    g_autoptr(GString) name = series_name(tags);
    uint64_t from_s = (uint64_t)profile->time_nanos / NS_PER_S;
    uint64_t until_s =
        ((uint64_t)profile->time_nanos + (uint64_t)profile->duration_nanos) / NS_PER_S;
    g_string_append(parcel->query, "name=");
    g_string_append_uri_escaped(parcel->query, name->str, NULL, false);
    g_string_append_printf(parcel->query,
                           "&from=%" PRIu64 "&until=%" PRIu64 "&format=pprof&spyName=pcd", from_s,
                           MAX(until_s, from_s + 1));
    pprof_append_gzipped(&profile->base, parcel->body);
}

const struct protocol pyroscope_protocol = {
    .name = "pyroscope",
    .path = "/ingest",
    .headers = {"Content-Type: application/octet-stream"},
    .reserved = RESERVED,
    .encode = encode,
};
