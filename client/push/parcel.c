#include "push/parcel.h"

#include <zlib.h>

#include "base/cursor.h"

#define MAGIC "PCDPUSH\n"
#define QUERY_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-._~%&="

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    CHECKED_FROM = MAGIC_BYTES + sizeof(uint32_t),
};

struct parcel *parcel_new(void)
{
    struct parcel parcel = {g_string_new(NULL), g_string_new(NULL)};
    return g_memdup2(&parcel, sizeof parcel);
}

void parcel_free(struct parcel *parcel)
{
    if (!parcel)
        return;
    g_string_free(parcel->query, true);
    g_string_free(parcel->body, true);
    g_free(parcel);
}

static uint32_t checksum(const void *file, size_t size)
{
    return (uint32_t)crc32_z(0, (const Bytef *)file + CHECKED_FROM, size - CHECKED_FROM);
}

GString *parcel_pack(const struct parcel *parcel)
{
    uint32_t numbers[] = {0, (uint32_t)parcel->query->len, (uint32_t)parcel->body->len};
    GString *file = g_string_new(MAGIC);
    g_string_append_len(file, (const char *)numbers, sizeof numbers);
    g_string_append_len(file, parcel->query->str, (gssize)parcel->query->len);
    g_string_append_len(file, parcel->body->str, (gssize)parcel->body->len);
    uint32_t sum = checksum(file->str, file->len);
    g_string_overwrite_len(file, MAGIC_BYTES, (const char *)&sum, sizeof sum);
    return file;
}

struct parcel *parcel_unpack(const void *bytes, size_t size)
{
    struct cursor c = cursor_over(bytes, size);
    const uint8_t *magic = cursor_take(&c, MAGIC_BYTES, 1);
    uint32_t sum = cursor_u32(&c);
    uint32_t query_bytes = cursor_u32(&c);
    uint32_t body_bytes = cursor_u32(&c);
    const uint8_t *query = cursor_take(&c, query_bytes, 1);
    const uint8_t *body = cursor_take(&c, body_bytes, 1);
    if (c.overrun || c.left || !magic || memcmp(magic, MAGIC, MAGIC_BYTES) != 0 ||
        sum != checksum(bytes, size))
        return NULL;
    OWNED(parcel) parcel = parcel_new();
    g_string_append_len(parcel->query, (const char *)query, query_bytes);
    g_string_append_len(parcel->body, (const char *)body, body_bytes);
    return strspn(parcel->query->str, QUERY_CHARACTERS) == query_bytes ? MOVE(parcel) : NULL;
}
