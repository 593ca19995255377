#include "symbols/debug_link.h"

#include <sys/stat.h>
#include <zlib.h>

#include "base/cursor.h"
#include "object/build_id.h"
#include "symbols/section_table.h"

enum {
    MAX_LINK_BYTES = 4096,
    MAX_SUMMED_BYTES = 1 << 30,
    SUM_CHUNK_BYTES = 64 << 10,
};

static struct cursor cursor_over_bytes(GBytes *bytes)
{
    return cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* A name, padded to four bytes, and a checksum. */
static void read_debuglink(struct debug_link *link, struct cursor c)
{
    const char *name = cursor_string(&c);
    cursor_take(&c, 3 - strlen(name) % 4, 1);
    link->crc = cursor_u32(&c);
    link->has_crc = !c.overrun && *name && !strchr(name, '/');
    link->name = link->has_crc ? g_strdup(name) : NULL;
}

struct debug_link *debug_link_to_debug_file(int fd)
{
    struct error ignored;
    OWNED(section_table) table = section_table_new(fd, &ignored);
    if (!table)
        return NULL;
    OWNED(debug_link) link = g_new0(struct debug_link, 1);
    link->build_id = build_id_read(section_table_handle(table));
    g_autoptr(GBytes) bytes = section_table_load(table, ".gnu_debuglink", MAX_LINK_BYTES);
    if (bytes)
        read_debuglink(link, cursor_over_bytes(bytes));
    return link->build_id || link->name ? MOVE(link) : NULL;
}

struct debug_link *debug_link_to_alt_file(int fd)
{
    struct error ignored;
    OWNED(section_table) table = section_table_new(fd, &ignored);
    g_autoptr(GBytes) bytes =
        table ? section_table_load(table, ".gnu_debugaltlink", MAX_LINK_BYTES) : NULL;
    if (!bytes)
        return NULL;
    struct cursor c = cursor_over_bytes(bytes);
    const char *path = cursor_string(&c);
    OWNED(debug_link) link = g_new0(struct debug_link, 1);
    link->name = *path ? g_strdup(path) : NULL;
    link->build_id = c.overrun ? NULL : build_id_text(c.at, (ssize_t)c.left);
    return link->build_id ? MOVE(link) : NULL;
}

struct debug_link *debug_link_of_build_id(const char *build_id)
{
    size_t length = strspn(build_id, "0123456789abcdef");
    if (build_id[length] || length % 2 || length / 2 < BUILD_ID_MIN_BYTES ||
        length / 2 > BUILD_ID_MAX_BYTES)
        return NULL;
    struct debug_link *link = g_new0(struct debug_link, 1);
    link->build_id = g_strdup(build_id);
    return link;
}

void debug_link_free(struct debug_link *link)
{
    if (!link)
        return;
    g_free(link->build_id);
    g_free(link->name);
    g_free(link);
}

char *debug_link_build_id_path(const struct debug_link *link)
{
    if (!link->build_id)
        return NULL;
    return g_strdup_printf(".build-id/%.2s/%s.debug", link->build_id, link->build_id + 2);
}

char **debug_link_places(const struct debug_link *link, const char *origin, const char *debug_root)
{
    GPtrArray *places = g_ptr_array_new();
    g_autofree char *by_id = debug_link_build_id_path(link);
    g_autofree char *folder = origin ? g_path_get_dirname(origin) : NULL;
    if (by_id)
        g_ptr_array_add(places, g_build_filename(debug_root, by_id, NULL));
    if (link->name && g_path_is_absolute(link->name)) {
        bool moves = g_str_has_prefix(link->name, DEBUG_LINK_ROOT "/");
        g_ptr_array_add(
            places, moves ? g_build_filename(debug_root, link->name + strlen(DEBUG_LINK_ROOT), NULL)
                          : g_strdup(link->name));
    } else if (link->name && folder) {
        /* A debug file under another folder often has the very name of its program. */
        g_autofree char *beside = g_build_filename(folder, link->name, NULL);
        if (strcmp(beside, origin) != 0)
            g_ptr_array_add(places, MOVE(beside));
        g_ptr_array_add(places, g_build_filename(folder, ".debug", link->name, NULL));
        g_ptr_array_add(places, g_build_filename(debug_root, folder, link->name, NULL));
    }
    g_ptr_array_add(places, NULL);
    return (char **)g_ptr_array_free(places, false);
}

static bool check_sum(uint32_t expected, int fd, struct error *err)
{
    struct stat file;
    if (fstat(fd, &file) < 0 || file.st_size > MAX_SUMMED_BYTES)
        return error_set(err, ERROR_LIMIT, 0, NULL, "it is too large to check");
    g_autofree uint8_t *chunk = g_malloc(SUM_CHUNK_BYTES);
    uLong sum = crc32(0, NULL, 0);
    ssize_t count = 0;
    for (off_t at = 0; at < file.st_size && (count = pread(fd, chunk, SUM_CHUNK_BYTES, at)) > 0;
         at += count)
        sum = crc32(sum, chunk, (uInt)count);
    return sum == expected ||
           error_set(err, ERROR_MALFORMED, 0, NULL, "its checksum is that of another build");
}

bool debug_link_check(const struct debug_link *link, int candidate_fd, struct error *err)
{
    OWNED(section_table) table = section_table_new(candidate_fd, err);
    if (!table)
        return false;
    if (!link->build_id)
        return check_sum(link->crc, candidate_fd, err);
    g_autofree char *build_id = build_id_read(section_table_handle(table));
    if (!build_id)
        return error_set(err, ERROR_MALFORMED, 0, NULL, "its build ID cannot be read");
    return strcmp(build_id, link->build_id) == 0 ||
           error_set(err, ERROR_MALFORMED, 0, NULL, "its build ID is that of another build");
}

bool debug_link_has_dwarf(int fd)
{
    struct error ignored;
    struct section info;
    OWNED(section_table) table = section_table_new(fd, &ignored);
    return table && section_table_find(table, ".debug_info", &info) && section_has_bytes(&info);
}
