/* jit_dump.c: reads perf's jitdump format: code as it is loaded and moved, with times and lines. */
#include "base/clock.h"
#include "base/cursor.h"
#include "base/sorted.h"
#include "ipc/bounds.h"
#include "worker/runtimes/jit_file.h"

enum {
    HEADER_BYTES = 40,
    PREFIX_BYTES = 16,
    /* The rest of a record, such as the code itself, is skipped. */
    MAX_LOAD_BYTES = 1024,
    MAX_LINES_BYTES = 256 << 10,
    BYTES_PER_READ = 256,
    USES_CPU_CLOCK = 1,
    /* A record is stamped a little after its code has begun to run, and may be written far later.
     */
    STAMP_LAG_MS = 1,
};

enum {
    CODE_LOAD,
    CODE_MOVE,
    CODE_DEBUG_INFO,
};

struct reading {
    struct jit_file *file;
    const struct jit_growth *growth;
    struct jit_map *map;
    /* Lines come just before their code: */
    uint64_t lines_address;
    GArray *lines;
    char *source;
};

static bool read_header(struct jit_file *file)
{
    uint8_t bytes[HEADER_BYTES];
    if (pread(file->fd, bytes, sizeof bytes, 0) != sizeof bytes)
        return false;
    struct cursor c = cursor_over(bytes, sizeof bytes);
    uint32_t magic = cursor_u32(&c);
    cursor_u32(&c);
    uint32_t size = cursor_u32(&c);
    cursor_take(&c, 5, sizeof(uint32_t)); /* machine, padding, PID and time */
    file->has_own_clock = cursor_u64(&c) & USES_CPU_CLOCK;
    bool is_sound = magic == JIT_DUMP_MAGIC && size >= HEADER_BYTES;
    file->offset = is_sound ? size : 0;
    file->n_rejected += !is_sound;
    return is_sound;
}

static struct jit_entry dated(const struct reading *r, uint64_t stamp_ns)
{
    /* A writer that uses the time of day gives stamps far in our future. */
    if (r->file->has_own_clock || !stamp_ns || stamp_ns > r->growth->latest_ns + NS_PER_S)
        return (struct jit_entry){.earliest_ns = r->growth->earliest_ns,
                                  .latest_ns = r->growth->latest_ns};
    return (struct jit_entry){.earliest_ns = clock_since(STAMP_LAG_MS * NS_PER_MS, stamp_ns),
                              .latest_ns = stamp_ns};
}

static bool take_load(struct reading *r, struct cursor *c, uint64_t stamp_ns)
{
    struct jit_entry entry = dated(r, stamp_ns);
    cursor_take(c, 2, sizeof(uint64_t)); /* PID and thread; the mapping */
    entry.start = cursor_u64(c);
    entry.size = cursor_u64(c);
    cursor_u64(c);
    if (c->overrun)
        return false;
    g_autofree char *name = g_strndup((const char *)c->at, c->left);
    entry.name = name;
    if (r->lines->len && r->lines_address == entry.start) {
        entry.file = r->source;
        entry.lines = (const struct jit_line *)r->lines->data;
        entry.n_lines = r->lines->len;
    }
    bool is_sound = !entry.size || jit_map_add(r->map, &entry);
    g_array_set_size(r->lines, 0);
    return is_sound;
}

static bool take_move(struct reading *r, struct cursor *c, uint64_t stamp_ns)
{
    cursor_take(c, 2, sizeof(uint64_t));
    uint64_t from = cursor_u64(c);
    uint64_t to = cursor_u64(c);
    struct jit_entry times = dated(r, stamp_ns);
    if (!c->overrun)
        jit_map_move(r->map, from, to, times.earliest_ns, times.latest_ns);
    return !c->overrun;
}

/* Lines of other files than the first are those of inlined code, and count as unknown. */
static bool take_lines(struct reading *r, struct cursor *c)
{
    r->lines_address = cursor_u64(c);
    g_array_set_size(r->lines, 0);
    bool is_same_file = true;
    for (uint64_t n_left = cursor_u64(c); n_left; n_left--) {
        struct jit_line line = {.offset = cursor_u64(c) - r->lines_address};
        line.line = cursor_u32(c);
        cursor_u32(c);
        const char *source = cursor_string(c);
        if (c->overrun)
            break;
        if (!r->lines->len) {
            g_free(r->source);
            r->source = g_strndup(source, MAX_LOAD_BYTES);
        } else if (strcmp(source, "\xff") != 0) { /* which stands for the one before */
            is_same_file = g_strcmp0(source, r->source) == 0;
        }
        line.line = is_same_file ? line.line : 0;
        g_array_append_val(r->lines, line);
    }
    if (c->overrun) /* so the last line does not claim the rest */
        g_array_set_size(r->lines, 0);
    g_array_sort(r->lines, sorted_compare);
    return true;
}

static bool read_records(struct reading *r, struct memory_cache *ration)
{
    struct jit_file *file = r->file;
    g_autofree uint8_t *bytes = g_malloc(MAX_LINES_BYTES);
    while (file->offset + PREFIX_BYTES <= r->growth->size) {
        if (!memory_cache_spend(ration, 1))
            return false;
        ssize_t n_read = pread(file->fd, bytes, MAX_LOAD_BYTES, (off_t)file->offset);
        struct cursor c = cursor_over(bytes, (size_t)MAX(n_read, 0));
        uint32_t kind = cursor_u32(&c);
        uint32_t size = cursor_u32(&c);
        uint64_t stamp_ns = cursor_u64(&c);
        if (c.overrun || file->offset + size > r->growth->size) /* it is still being written */
            return true;
        if (size < PREFIX_BYTES) { /* and so there is no way to the next */
            file->n_rejected++;
            jit_map_clear(r->map);
            return true;
        }
        if (kind == CODE_DEBUG_INFO && size > MAX_LOAD_BYTES) {
            if (!memory_cache_spend(ration, MIN(size, MAX_LINES_BYTES) / BYTES_PER_READ))
                return false;
            n_read = pread(file->fd, bytes, MIN(size, MAX_LINES_BYTES), (off_t)file->offset);
        }
        c = cursor_over(bytes, MIN((size_t)MAX(n_read, 0), size));
        cursor_take(&c, PREFIX_BYTES, 1);
        file->n_rejected += !(kind == CODE_LOAD         ? take_load(r, &c, stamp_ns)
                              : kind == CODE_MOVE       ? take_move(r, &c, stamp_ns)
                              : kind == CODE_DEBUG_INFO ? take_lines(r, &c)
                                                        : true);
        file->offset += size;
    }
    return true;
}

bool jit_dump_parse(struct jit_file *file, const struct jit_growth *growth, struct jit_map *map,
                    struct memory_cache *ration)
{
    if (!file->offset && !read_header(file))
        return true;
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct jit_line));
    struct reading r = {file, growth, map, .lines = lines};
    bool is_whole = read_records(&r, ration);
    g_free(r.source);
    return is_whole;
}
