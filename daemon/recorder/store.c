#include "recorder/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "ipc/bounds.h"
#include "ipc/gauges.h"
#include "stream/pcprof.h"

enum {
    BLOCK_BYTES = 4096,
    /* One file is about this part of the store's size or age, at most. */
    N_PARTS = 8,
    /* Of the store's size, for each second that a segment may last. */
    BYTES_PER_SEGMENT_S = 256 << 10,
    FRAMING_BYTES = 64, /* what zstd may add to an append, beyond a 256th */
};

struct store {
    int folder;
    const Ipc__Recorder *settings;
    GQueue pages; /* of every file, oldest first */
    uint64_t bytes;
    int64_t boot_ns;  /* the store's clock at the machine's boot */
    int64_t epoch_ns; /* the wall clock at the store's time 0 */
    bool is_failing;
    char *fault;
};

struct store_page {
    struct store *store;
    struct store_file file;
    uint64_t size;
    /* While it is being written: */
    int fd;
    struct pcprof_writer *writer;
    uint64_t first_ns; /* by its recording's clock */
    bool has_frames;
};

static int64_t wall_now(void)
{
    return (int64_t)clock_read_ns(CLOCK_REALTIME);
}

static int64_t store_now(const struct store *store)
{
    return store->boot_ns + (int64_t)clock_read_ns(CLOCK_BOOTTIME);
}

static int64_t whole_ms(int64_t ns)
{
    return MAX(ns, 0) / (int64_t)NS_PER_MS * (int64_t)NS_PER_MS;
}

static uint64_t in_blocks(uint64_t size)
{
    return (size + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

static void resize(struct store_page *page, uint64_t size)
{
    page->store->bytes += in_blocks(size) - in_blocks(page->size);
    page->size = size;
    gauge_set(GAUGE_STORE_BYTES, page->store->bytes);
}

static int by_age(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    return ((const struct store_page *)left)->file.store_ns >
                   ((const struct store_page *)right)->file.store_ns
               ? 1
               : -1;
}

static struct store_page *new_page(struct store *store, struct store_file file, uint64_t size)
{
    struct store_page *page = g_new(struct store_page, 1);
    *page = (struct store_page){store, file, .fd = -1};
    resize(page, size);
    return page;
}

static bool fail(struct store *store, const struct error *why)
{
    gauge_add(GAUGE_STORE_FAULTS, 1);
    if (store->is_failing)
        return false;
    store->is_failing = true;
    g_free(store->fault);
    store->fault = g_strdup_printf("the flight recorder could not save from %s on: %s",
                                   store_time(wall_now()).text, why->cause);
    struct error err = *why;
    error_prefix(&err, "cannot write to the store in %s, which keeps what it has",
                 store->settings->dir);
    if (err.os_errno == ENOSPC || err.os_errno == EDQUOT)
        error_hint(&err,
                   "free some space, or lower `max-size` in [recorder]; saving resumes by itself");
    error_print(&err, "pcd-recorder");
    return false;
}

static bool remove_page(struct store_page *page)
{
    struct store *store = page->store;
    g_autofree char *name = store_file_name(page->file);
    if (unlinkat(store->folder, name, 0) < 0 && errno != ENOENT) {
        struct error err;
        error_set(&err, ERROR_FAILED, errno, NULL, "cannot remove %s", name);
        return fail(store, &err);
    }
    resize(page, 0);
    g_queue_remove(&store->pages, page);
    g_free(page);
    return true;
}

/* Removes the oldest files until it has so much to spare, and none that is too old. */
static bool make_room(struct store *store, uint64_t bytes)
{
    int64_t oldest_ns = store_now(store) - (int64_t)store->settings->max_age_ns + (int64_t)NS_PER_S;
    for (GList *link = store->pages.head; link;) {
        struct store_page *page = link->data;
        link = link->next;
        if (store->bytes + bytes <= store->settings->max_bytes && page->file.store_ns >= oldest_ns)
            break;
        if (page->fd < 0 && !remove_page(page))
            break;
    }
    return store->bytes + bytes <= store->settings->max_bytes;
}

static void report_step(int64_t step_ns)
{
    gauge_add(GAUGE_CLOCK_STEPS, 1);
    fprintf(stderr,
            "pcd-recorder: the clock was stepped by %+.0f s; the store keeps all it has, and "
            "gives its times by the new clock\n",
            (double)step_ns / NS_PER_S);
}

/* The newest file's name says how the clocks relate. */
static void rename_newest(struct store *store)
{
    struct store_page *page = g_queue_peek_tail(&store->pages);
    if (!page)
        return;
    struct store_file file = page->file;
    file.unix_ns = whole_ms(store->epoch_ns + file.store_ns);
    g_autofree char *before = store_file_name(page->file);
    g_autofree char *after = store_file_name(file);
    if (renameat(store->folder, before, store->folder, after) == 0)
        page->file = file;
}

static void check_clock(struct store *store)
{
    /* Read on both sides, since we may be held up between two clocks. */
    int64_t most_ns = -store_now(store);
    int64_t wall_ns = wall_now();
    int64_t least_ns = wall_ns - store_now(store);
    most_ns += wall_ns;
    if (store->epoch_ns > least_ns - STORE_STEP_NS && store->epoch_ns < most_ns + STORE_STEP_NS)
        return;
    report_step(least_ns - store->epoch_ns);
    store->epoch_ns = least_ns;
    rename_newest(store);
}

void store_tend(struct store *store)
{
    check_clock(store);
    make_room(store, 0);
    const struct store_page *oldest = g_queue_peek_head(&store->pages);
    gauge_set(GAUGE_STORE_OLDEST_UNIX_S,
              oldest ? (uint64_t)whole_ms(store->epoch_ns + oldest->file.store_ns) / NS_PER_S : 0);
}

struct store *store_new(int folder, const Ipc__Recorder *settings)
{
    struct store *store = g_new(struct store, 1);
    *store = (struct store){folder, settings,
                            .epoch_ns = whole_ms(wall_now()) - (int64_t)NS_PER_S * LIMIT_SEGMENT_S};
    int64_t written_ns = 0; /* by the store's clock */
    g_autoptr(GArray) files = store_file_list(folder);
    for (guint i = 0; i < files->len; i++) {
        struct store_file file = g_array_index(files, struct store_file, i);
        g_autofree char *name = store_file_name(file);
        struct stat status;
        if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
            continue;
        g_queue_push_tail(&store->pages, new_page(store, file, (uint64_t)status.st_size));
        store->epoch_ns = file.unix_ns - file.store_ns;
        double lasted_ns = (double)status.st_mtim.tv_sec * NS_PER_S +
                           (double)(status.st_mtim.tv_nsec - file.unix_ns);
        written_ns = file.store_ns + (int64_t)CLAMP(lasted_ns, 0, (double)STORE_FILE_LONGEST_NS);
    }
    /* Only the wall clock knows how long pcd was away. But the store's never goes back. */
    store->boot_ns =
        MAX(wall_now() - store->epoch_ns, written_ns) - (int64_t)clock_read_ns(CLOCK_BOOTTIME);
    store_tend(store);
    return store;
}

void store_free(struct store *store)
{
    if (!store)
        return;
    g_queue_clear_full(&store->pages, g_free);
    g_free(store->fault);
    g_free(store);
}

uint64_t store_segment_ns(const struct store *store)
{
    uint64_t seconds = MIN(store->settings->max_age_ns / N_PARTS / NS_PER_S,
                           store->settings->max_bytes / BYTES_PER_SEGMENT_S);
    return CLAMP(seconds, 1, LIMIT_SEGMENT_S) * NS_PER_S;
}

char *store_take_fault(struct store *store)
{
    return store->is_failing ? NULL : MOVE(store->fault);
}

/* A segment's own time is by a clock that may have been stepped since. */
static int64_t start_of(const struct store *store, const Pcd__Segment *segment)
{
    int64_t age_ns = wall_now() - MAX(segment->start_unix_ns, 0);
    return store_now(store) -
           (age_ns > 0 && age_ns < (int64_t)NS_PER_S * LIMIT_SEGMENT_S ? age_ns : 0);
}

struct store_page *store_open(struct store *store, const Pcd__Segment *first, bool is_burst)
{
    check_clock(store);
    int64_t start_ns = whole_ms(start_of(store, first));
    struct store_file file = {whole_ms(store->epoch_ns + start_ns), start_ns, is_burst};
    OWNED_FD fd = -1;
    for (;; file.store_ns += (int64_t)NS_PER_MS, file.unix_ns += (int64_t)NS_PER_MS) {
        g_autofree char *name = store_file_name(file);
        fd = openat(store->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
        if (fd >= 0 || errno != EEXIST)
            break;
    }
    struct error err;
    if (fd < 0) {
        error_set(&err, ERROR_FAILED, errno, NULL, "cannot make a file");
        fail(store, &err);
        return NULL;
    }
    struct store_page *page = new_page(store, file, 1);
    g_queue_insert_sorted(&store->pages, page, by_age, NULL);
    page->fd = MOVE_FD(fd);
    page->first_ns = first->start_ns;
    make_room(store, 0);
    page->writer = pcprof_writer_new(page->fd, &err);
    if (page->writer)
        return page;
    fail(store, &err);
    store_page_close(page);
    return NULL;
}

bool store_page_is_full(const struct store_page *page, const Pcd__Segment *next)
{
    const Ipc__Recorder *settings = page->store->settings;
    uint64_t lasted_ns = clock_since(page->first_ns, next->start_ns);
    /* A recording's clock stands still while the machine is suspended. */
    return lasted_ns >= MIN(settings->max_age_ns / N_PARTS, (uint64_t)STORE_FILE_SPAN_NS) ||
           page->size >= settings->max_bytes / N_PARTS ||
           llabs(start_of(page->store, next) - page->file.store_ns - (int64_t)lasted_ns) >
               STORE_STEP_NS;
}

/* Earlier files are not given up for an append that would not fit even then. */
static bool find_room(struct store_page *page, uint64_t size)
{
    struct store *store = page->store;
    uint64_t growth =
        in_blocks(page->size + size + size / 256 + FRAMING_BYTES) - in_blocks(page->size);
    if (store->bytes + growth <= store->settings->max_bytes)
        return true;
    uint64_t open_bytes = 0;
    for (const GList *link = store->pages.head; link; link = link->next) {
        const struct store_page *other = link->data;
        open_bytes += other->fd < 0 ? 0 : in_blocks(other->size);
    }
    return open_bytes + growth <= store->settings->max_bytes && make_room(store, growth);
}

bool store_page_append(struct store_page *page, const GByteArray *frames, bool last)
{
    struct store *store = page->store;
    struct error err;
    if (!find_room(page, frames->len)) {
        error_set(&err, ERROR_LIMIT, 0, "raise `max-size` in [recorder]",
                  "one segment is larger than the store may be");
        return fail(store, &err);
    }
    if (!pcprof_writer_append(page->writer, frames->data, frames->len, last, &err)) {
        if (ftruncate(page->fd, (off_t)page->size) < 0) /* it is then read as a file cut short */
            resize(page, (uint64_t)lseek(page->fd, 0, SEEK_CUR));
        return fail(store, &err);
    }
    resize(page, (uint64_t)lseek(page->fd, 0, SEEK_CUR));
    /* A full disk may still take a few bytes into a block that a file already has. */
    if (store->is_failing && !page->has_frames) {
        fputs("pcd-recorder: the store is being written again\n", stderr);
        store->is_failing = false;
    }
    page->has_frames = true;
    gauge_set(GAUGE_RECORDER_WRITTEN_UNIX_S, (uint64_t)wall_now() / NS_PER_S);
    return true;
}

void store_page_close(struct store_page *page)
{
    if (!page)
        return;
    pcprof_writer_free(MOVE(page->writer));
    if (page->has_frames)
        fdatasync(page->fd);
    fd_close(&page->fd);
    if (!page->has_frames)
        remove_page(page);
}
