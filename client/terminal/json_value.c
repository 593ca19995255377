#include "terminal/json_value.h"

#include <math.h>

json_t *json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *json_text_or_null(const char *text)
{
    return text && *text ? json_text(text) : json_null();
}

json_t *json_real_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_id_or_null(uint64_t id)
{
    return id ? json_integer((json_int_t)id) : json_null();
}

static int append_chunk(const char *bytes, size_t size, void *out)
{
    g_string_append_len(out, bytes, (gssize)size);
    return 0;
}

void json_append(json_t *document, size_t flags, GString *out)
{
    /* ASCII, so that a name's control characters cannot steer the terminal that shows it. */
    json_dump_callback(document, append_chunk, out,
                       flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
    g_string_append_c(out, '\n');
    json_decref(document);
}
