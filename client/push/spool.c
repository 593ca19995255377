#include "push/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text.h"
#include "push/tidings.h"

enum {
    BLOCK_BYTES = 4096, /* the least that a file takes of a disk */
    MAX_MEMORY_BYTES = 16 << 20,
    MAX_FILE_BYTES = 64 << 20,
    NUMBER_DIGITS = 16,
};

struct entry {
    struct spool_ticket ticket; /* first, so that each is the other */
    GList link;
    uint64_t number;
    uint64_t size;
    void *bytes; /* NULL if it is a file */
    bool is_out;
};

struct shelf {
    uint64_t count;
    uint64_t bytes;
    uint64_t most_bytes;
};

struct spool {
    GMutex lock;
    const char *folder;
    const char *kind;
    int folder_fd;
    int bell;
    GQueue entries; /* oldest first */
    uint64_t last_number;
    struct shelf disk;
    struct shelf memory;
    uint64_t n_dropped;
    uint64_t n_damaged;
};

static char *file_name(const struct spool *spool, const struct entry *entry)
{
    return g_strdup_printf("%0*" PRIu64 ".%s.push", NUMBER_DIGITS, entry->number, spool->kind);
}

static struct shelf *shelf_of(struct spool *spool, const struct entry *entry)
{
    return entry->bytes ? &spool->memory : &spool->disk;
}

static uint64_t cost_on(const struct spool *spool, const struct shelf *shelf, uint64_t size)
{
    return shelf == &spool->memory ? size + sizeof(struct entry)
                                   : (MAX(size, 1) + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

static void count_in(struct spool *spool, const struct entry *entry)
{
    struct shelf *shelf = shelf_of(spool, entry);
    shelf->count++;
    shelf->bytes += cost_on(spool, shelf, entry->size);
}

static void count_out(struct spool *spool, const struct entry *entry)
{
    struct shelf *shelf = shelf_of(spool, entry);
    shelf->count--;
    shelf->bytes -= cost_on(spool, shelf, entry->size);
}

static void append(struct spool *spool, struct entry model)
{
    struct entry *entry = g_memdup2(&model, sizeof model);
    entry->link.data = entry;
    g_queue_push_tail_link(&spool->entries, &entry->link);
    count_in(spool, entry);
}

static void forget(struct spool *spool, struct entry *entry)
{
    count_out(spool, entry);
    g_queue_unlink(&spool->entries, &entry->link);
    g_free(entry->bytes);
    g_free(entry);
}

static void discard(struct spool *spool, struct entry *entry)
{
    g_autofree char *name = file_name(spool, entry);
    if (!entry->bytes && unlinkat(spool->folder_fd, name, 0) < 0 && errno != ENOENT) {
        struct error err;
        error_set(&err, ERROR_FAILED, errno, "remove it, or the next run will send it",
                  "cannot remove %s/%s", spool->folder, name);
        tidings_warn("spool remove", &err);
    }
    forget(spool, entry);
}

static void note_drop(struct spool *spool, const struct shelf *shelf)
{
    struct error err;
    bool is_disk = shelf == &spool->disk;
    error_set(&err, ERROR_LIMIT, 0,
              is_disk         ? "raise --spool-size to outlast a longer fault"
              : spool->folder ? "make room in the spool's folder"
                              : "--spool DIR keeps more, on disk",
              "the spool%s is full, so the oldest profile was dropped",
              is_disk ? "" : " in memory");
    tidings_warn("spool full", &err);
    spool->n_dropped++;
}

static bool make_room(struct spool *spool, struct shelf *shelf, uint64_t bytes)
{
    if (bytes > shelf->most_bytes)
        return false;
    for (GList *link = spool->entries.head; link && shelf->bytes + bytes > shelf->most_bytes;) {
        struct entry *entry = link->data;
        link = link->next;
        if (!entry->is_out && shelf_of(spool, entry) == shelf) {
            discard(spool, entry);
            note_drop(spool, shelf);
        }
    }
    return shelf->bytes + bytes <= shelf->most_bytes;
}

/* Whatever is not a file of ours is left alone. */
static bool adopt(struct spool *spool, const char *name, struct error *err)
{
    g_auto(GStrv) parts = g_strsplit(name, ".", -1);
    uint64_t number;
    struct stat facts;
    if (g_strv_length(parts) != 3 || strlen(parts[0]) != NUMBER_DIGITS ||
        !g_str_equal(parts[2], "push") || strspn(parts[0], G_CSET_DIGITS) != NUMBER_DIGITS ||
        !text_to_number(parts[0], 1, INT64_MAX, &number) ||
        fstatat(spool->folder_fd, name, &facts, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(facts.st_mode))
        return true;
    if (facts.st_uid != geteuid())
        return error_set(err, ERROR_DENIED, 0, "run as that user, or give --spool another folder",
                         "the spool %s holds profiles of user %u", spool->folder, facts.st_uid);
    if (!g_str_equal(parts[1], spool->kind))
        return error_set(err, ERROR_USAGE, 0,
                         "send them with that --protocol, or give --spool another folder",
                         "the spool %s holds profiles for %s", spool->folder, parts[1]);
    append(spool, (struct entry){.ticket.is_inherited = true,
                                 .number = number,
                                 .size = (uint64_t)facts.st_size});
    spool->last_number = MAX(spool->last_number, number);
    return true;
}

static bool open_folder(struct spool *spool, struct error *err)
{
    if (g_mkdir_with_parents(spool->folder, S_IRWXU) < 0 ||
        (spool->folder_fd = open(spool->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        faccessat(spool->folder_fd, ".", W_OK | X_OK, AT_EACCESS) < 0)
        return error_set(err, ERROR_FAILED, errno,
                         "give --spool a folder that this user can write to",
                         "cannot keep a spool in %s", spool->folder);
    if (flock(spool->folder_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(err, ERROR_FAILED, 0, "give each push a --spool of its own",
                         "another pcctl is using the spool %s", spool->folder);
    g_autoptr(GPtrArray) names = io_list_at(spool->folder_fd, ".");
    for (guint i = 0; i < names->len; i++)
        if (!adopt(spool, names->pdata[i], err))
            return false;
    make_room(spool, &spool->disk, 0);
    return true;
}

struct spool *spool_open(const char *folder, const char *kind, uint64_t most_bytes,
                         struct error *err)
{
    OWNED(spool) spool = g_new0(struct spool, 1);
    g_mutex_init(&spool->lock);
    spool->folder = folder;
    spool->kind = kind;
    spool->folder_fd = -1;
    spool->disk.most_bytes = folder ? most_bytes : 0;
    spool->memory.most_bytes = MIN(most_bytes, MAX_MEMORY_BYTES);
    spool->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (spool->bell < 0) {
        error_set(err, ERROR_FAILED, errno, NULL, "cannot make an eventfd");
        return NULL;
    }
    return !folder || open_folder(spool, err) ? MOVE(spool) : NULL;
}

void spool_free(struct spool *spool)
{
    if (!spool)
        return;
    while (spool->entries.head)
        forget(spool, spool->entries.head->data);
    fd_close(&spool->folder_fd);
    fd_close(&spool->bell);
    g_mutex_clear(&spool->lock);
    g_free(spool);
}

/* Not synced: most are gone within a second, and the checksum finds one that a crash has torn. */
static bool write_file(struct spool *spool, const struct entry *entry)
{
    if (entry->size > MAX_FILE_BYTES ||
        !make_room(spool, &spool->disk, cost_on(spool, &spool->disk, entry->size)))
        return false;
    g_autofree char *name = file_name(spool, entry);
    OWNED_FD fd =
        openat(spool->folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0 && io_write_all(fd, entry->bytes, entry->size))
        return true;
    struct error err;
    error_set(&err, ERROR_FAILED, errno, "until that is mended, new profiles wait in memory",
              "cannot write to the spool %s", spool->folder);
    tidings_warn("spool write", &err);
    if (fd >= 0)
        unlinkat(spool->folder_fd, name, 0);
    return false;
}

void spool_put(struct spool *spool, const struct parcel *parcel)
{
    g_autoptr(GString) file = parcel_pack(parcel);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&spool->lock);
    struct entry entry = {.number = ++spool->last_number, .size = file->len, .bytes = file->str};
    if (write_file(spool, &entry)) {
        entry.bytes = NULL;
    } else {
        /* One that is larger than the bound still gets its chance, until the next comes. */
        uint64_t cost = cost_on(spool, &spool->memory, entry.size);
        make_room(spool, &spool->memory, MIN(cost, spool->memory.most_bytes));
        entry.bytes = g_memdup2(file->str, file->len);
    }
    append(spool, entry);
    eventfd_write(spool->bell, 1);
}

int spool_bell(const struct spool *spool)
{
    return spool->bell;
}

static struct entry *choose(const struct spool *spool, bool newest_first)
{
    struct entry *best = NULL;
    for (GList *link = newest_first ? spool->entries.tail : spool->entries.head; link;
         link = newest_first ? link->prev : link->next) {
        struct entry *entry = link->data;
        if (!entry->is_out && !entry->ticket.n_strikes)
            return entry;
        if (!entry->is_out && (!best || entry->ticket.mark < best->ticket.mark))
            best = entry;
    }
    return best;
}

/* A failure that says nothing about the file is of kind ERROR_LIMIT. */
static struct parcel *load(const struct spool *spool, const struct entry *entry, struct error *err)
{
    if (entry->bytes)
        return parcel_unpack(entry->bytes, entry->size);
    g_autofree char *name = file_name(spool, entry);
    size_t size = MIN(entry->size, MAX_FILE_BYTES);
    g_autofree char *bytes = g_malloc(size + 1);
    OWNED_FD fd = openat(spool->folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : read(fd, bytes, size + 1);
    if (got < 0) {
        bool may_pass = errno == EMFILE || errno == ENFILE || errno == ENOMEM;
        error_set(err, may_pass ? ERROR_LIMIT : ERROR_FAILED, errno, NULL, "cannot read %s/%s",
                  spool->folder, name);
        return NULL;
    }
    error_set(err, ERROR_MALFORMED, 0, NULL, "%s/%s is torn or damaged, and is dropped",
              spool->folder, name);
    return parcel_unpack(bytes, (size_t)got);
}

struct spool_ticket *spool_take(struct spool *spool, bool newest_first, struct parcel **parcel)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&spool->lock);
    for (struct entry *entry; (entry = choose(spool, newest_first));) {
        struct error err = {0};
        if ((*parcel = load(spool, entry, &err))) {
            entry->is_out = true;
            return &entry->ticket;
        }
        tidings_warn("spool read", &err);
        if (err.kind == ERROR_LIMIT)
            break;
        spool->n_damaged++;
        discard(spool, entry);
    }
    return NULL;
}

void spool_put_back(struct spool *spool, struct spool_ticket *ticket)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&spool->lock);
    ((struct entry *)ticket)->is_out = false;
}

void spool_remove(struct spool *spool, struct spool_ticket *ticket)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&spool->lock);
    discard(spool, (struct entry *)ticket);
}

void spool_save(struct spool *spool)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&spool->lock);
    for (GList *link = spool->entries.head; link; link = link->next) {
        struct entry *entry = link->data;
        bool fits =
            spool->disk.bytes + cost_on(spool, &spool->disk, entry->size) <= spool->disk.most_bytes;
        if (entry->bytes && fits && write_file(spool, entry)) {
            count_out(spool, entry);
            g_free(MOVE(entry->bytes));
            count_in(spool, entry);
        }
    }
}

struct spool_counts spool_counts(struct spool *spool)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&spool->lock);
    return (struct spool_counts){spool->disk.count, spool->memory.count, spool->n_dropped,
                                 spool->n_damaged};
}
