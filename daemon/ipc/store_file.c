#include "ipc/store_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "base/sorted.h"

#define NAME_TIME "%Y%m%dT%H%M%S"
#define MS ((int64_t)NS_PER_MS)
/* Sums of a few such times still fit. */
#define MAX_MS (INT64_MAX / 2 / MS)

static struct store_time format_time(int64_t unix_ns, bool for_name)
{
    struct store_time time = {""};
    struct tm parts;
    if (gmtime_r(&(time_t){unix_ns / (int64_t)NS_PER_S}, &parts))
        strftime(time.text, sizeof time.text, for_name ? NAME_TIME : "%FT%TZ", &parts);
    return time;
}

struct store_time store_time(int64_t unix_ns)
{
    return format_time(unix_ns, false);
}

char *store_file_name(struct store_file file)
{
    return g_strdup_printf("%s.%03dZ_%" PRId64 "%s.pcprof", format_time(file.unix_ns, true).text,
                           (int)(file.unix_ns / MS % 1000), file.store_ns / MS,
                           file.is_burst ? "_burst" : "");
}

bool store_file_parse(const char *name, struct store_file *file)
{
    struct tm parts = {0};
    char *rest = strptime(name, NAME_TIME ".", &parts);
    uint64_t fraction_ms = rest ? strtoull(rest, &rest, 10) : 0;
    if (!rest || !g_str_has_prefix(rest, "Z_"))
        return false;
    uint64_t store_ms = strtoull(rest + 2, &rest, 10);
    uint64_t unix_ms = (uint64_t)timegm(&parts) * 1000 + fraction_ms;
    if (store_ms > MAX_MS || unix_ms > MAX_MS)
        return false;
    *file = (struct store_file){(int64_t)unix_ms * MS, (int64_t)store_ms * MS, *rest == '_'};
    g_autofree char *ours = store_file_name(*file);
    return strcmp(name, ours) == 0;
}

static int by_age(const void *left, const void *right)
{
    return COMPARE(((const struct store_file *)left)->store_ns,
                   ((const struct store_file *)right)->store_ns);
}

GArray *store_file_list(int folder)
{
    GArray *files = g_array_new(false, false, sizeof(struct store_file));
    g_autoptr(GPtrArray) names = io_list_at(folder, ".");
    struct store_file file;
    for (guint i = 0; i < names->len; i++)
        if (store_file_parse(names->pdata[i], &file))
            g_array_append_val(files, file);
    g_array_sort(files, by_age);
    return files;
}

bool store_warning_lasts(const char *code)
{
    return g_strv_contains((const char *[]){"no_bpf", "frequency_capped", "kernel_symbols", NULL},
                           code);
}
