/* perf_map.c: reads perf-PID.map, whose lines are "START SIZE NAME". */
#include <stdlib.h>
#include <string.h>

#include "worker/runtimes/jit_file.h"

enum {
    CHUNK_BYTES = 64 << 10,
    BYTES_PER_READ = 128, /* parsing so many takes as long as a system call */
    /* Of a longer backlog only the end is read, which has the code that is most likely alive. */
    MAX_BACKLOG_BYTES = 16 << 20,
    MAX_NAME_BYTES = 1024,
};

static bool take_hex(char **at, uint64_t *number)
{
    char *start = *at;
    *number = strtoull(start, at, 16);
    bool is_sound = g_ascii_isxdigit(*start) && g_ascii_isspace(**at);
    *at += strspn(*at, " \t");
    return is_sound;
}

static bool add_line(char *line, struct jit_entry entry, struct jit_map *map)
{
    char *at = g_strstrip(line);
    if (!*at)
        return true;
    if (!take_hex(&at, &entry.start) || !take_hex(&at, &entry.size))
        return false;
    at[strnlen(at, MAX_NAME_BYTES)] = '\0';
    entry.name = at;
    return !entry.size || jit_map_add(map, &entry); /* runtimes do list empty stubs */
}

bool perf_map_parse(struct jit_file *file, const struct jit_growth *growth, struct jit_map *map,
                    struct memory_cache *ration)
{
    if (growth->size - file->offset > MAX_BACKLOG_BYTES) {
        jit_map_clear(map); /* what goes unread may have replaced any of it */
        file->offset = growth->size - MAX_BACKLOG_BYTES;
        file->was_skipped = true;
    }
    bool is_new_file = !file->offset;
    char before = '\n';
    bool is_mid_line =
        file->offset && pread(file->fd, &before, 1, (off_t)file->offset - 1) == 1 && before != '\n';
    g_autofree char *chunk = g_malloc(CHUNK_BYTES);
    while (file->offset < growth->size) {
        size_t wanted = MIN(growth->size - file->offset, CHUNK_BYTES);
        if (!memory_cache_spend(ration, 1 + wanted / BYTES_PER_READ))
            return false;
        ssize_t size = pread(file->fd, chunk, wanted, (off_t)file->offset);
        char *line = chunk;
        for (char *end; size > 0 && (end = memchr(line, '\n', (size_t)(chunk + size - line)));
             line = end + 1) {
            *end = '\0';
            bool is_last = file->offset + (uint64_t)(end + 1 - chunk) == growth->size;
            struct jit_entry entry = {
                .earliest_ns = is_last ? growth->last_write_ns : growth->earliest_ns,
                .latest_ns = growth->latest_ns,
                .may_follow_unseen = is_last && is_new_file,
            };
            file->n_rejected += !is_mid_line && !add_line(line, entry, map);
            is_mid_line = false;
        }
        if (line == chunk && size < CHUNK_BYTES) /* the last line is still being written */
            break;
        if (line == chunk) {
            file->n_rejected += !is_mid_line;
            is_mid_line = true;
            line += size;
        }
        file->offset += (uint64_t)(line - chunk);
    }
    return true;
}
