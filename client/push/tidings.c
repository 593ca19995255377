#include "push/tidings.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

#define QUIET_NS (60 * NS_PER_S)

enum {
    MAX_TOPICS = 1024 /* some are named by pcd */
};

struct topic {
    uint64_t quiet_until_ns;
    uint64_t n_held_back;
};

static GMutex lock;
static GHashTable *topics;

static struct topic *find_topic(const char *name)
{
    if (!topics)
        topics = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!g_hash_table_contains(topics, name)) {
        if (g_hash_table_size(topics) == MAX_TOPICS)
            g_hash_table_remove_all(topics);
        g_hash_table_insert(topics, g_strdup(name), g_new0(struct topic, 1));
    }
    return g_hash_table_lookup(topics, name);
}

bool tidings_warn(const char *name, const struct error *err)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    struct topic *topic = find_topic(name);
    if (clock_now_ns() < topic->quiet_until_ns) {
        topic->n_held_back++;
        return false;
    }
    struct error told = *err;
    if (topic->n_held_back)
        error_set(&told, err->kind, 0, err->hint, "%s (and %" PRIu64 " more like it)", err->cause,
                  topic->n_held_back);
    error_print(&told, "warning");
    *topic = (struct topic){.quiet_until_ns = clock_now_ns() + QUIET_NS};
    return true;
}

void tidings_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = text_printable(text);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    fprintf(stderr, "%s\n", line);
}
