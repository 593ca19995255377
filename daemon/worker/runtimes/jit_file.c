#include "worker/runtimes/jit_file.h"

#include <string.h>

#include "base/clock.h"

enum {
    /* A file's time comes from a clock that moves only at the kernel's ticks. */
    TICK_MS = 10,
};

static void read_seam(const struct jit_file *file, uint8_t *seam)
{
    size_t size = MIN(file->offset, JIT_FILE_SEAM_BYTES);
    memset(seam, 0, JIT_FILE_SEAM_BYTES);
    if (pread(file->fd, seam, size, (off_t)(file->offset - size)) < 0)
        memset(seam, 0, JIT_FILE_SEAM_BYTES);
}

static bool was_rewritten(const struct jit_file *file, const struct stat *now)
{
    uint8_t seam[JIT_FILE_SEAM_BYTES];
    read_seam(file, seam);
    return (uint64_t)now->st_size <= file->offset || memcmp(seam, file->seam, sizeof seam) != 0;
}

static struct jit_growth date_growth(const struct jit_file *file, const struct stat *status,
                                     uint64_t now_ns)
{
    uint64_t stamp_ns =
        (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec;
    uint64_t age_ns = clock_since(stamp_ns, clock_read_ns(CLOCK_REALTIME));
    uint64_t written_ns = clock_since(age_ns, clock_now_ns());
    uint64_t tick_ns = TICK_MS * NS_PER_MS;
    struct jit_growth growth = {(uint64_t)status->st_size, file->read_ns, now_ns, file->read_ns};
    /* Otherwise the stamp has been set, or comes from another machine. */
    if (written_ns + tick_ns >= file->read_ns) {
        growth.latest_ns = MIN(written_ns + tick_ns, now_ns);
        /* Even in a first reading, since an earlier file may have had other code there. */
        growth.last_write_ns = MAX(clock_since(tick_ns, written_ns), file->read_ns);
    }
    return growth;
}

bool jit_file_catch_up(struct jit_file *file, jit_parse_fn *parse, struct jit_map *map,
                       struct memory_cache *ration, uint64_t now_ns)
{
    struct stat now;
    if (file->fd < 0 || fstat(file->fd, &now) < 0)
        return true;
    bool is_unchanged = now.st_size == file->as_read.st_size &&
                        memcmp(&now.st_mtim, &file->as_read.st_mtim, sizeof now.st_mtim) == 0;
    if (!is_unchanged) {
        if (file->offset && was_rewritten(file, &now))
            file->offset = 0;
        struct jit_growth growth = date_growth(file, &now, MAX(now_ns, clock_now_ns()));
        bool is_whole = parse(file, &growth, map, ration);
        read_seam(file, file->seam);
        if (!is_whole)
            return false;
    }
    file->as_read = now;
    file->read_ns = now_ns;
    return true;
}
