#include "web/server/catalog.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "profile/file_kind.h"
#include "profile/profile_file.h"
#include "terminal/json_value.h"
#include "terminal/wording.h"
#include "web/server/http.h"

enum {
    MAX_ENTRIES = 256,
    MAX_RECORDINGS = 16,
    MAX_BYTES_IN_MEMORY = 1 << 30,
    MAX_NUMBERED = 1000,
    PCPROF_HEADER_BYTES = 12,
};

struct catalog {
    struct tasks *tasks;
    GPtrArray *entries;
    uint64_t last_id;
};

static void entry_free(void *pointer)
{
    struct entry *entry = pointer;
    fd_close(&entry->fd);
    order_free(entry->order);
    g_free(entry->name);
    g_free(entry->path);
    g_free(entry);
}

struct catalog *catalog_new(struct tasks *tasks)
{
    struct catalog *catalog = g_new0(struct catalog, 1);
    catalog->tasks = tasks;
    catalog->entries = g_ptr_array_new_with_free_func(entry_free);
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    if (catalog)
        g_ptr_array_unref(catalog->entries);
    g_free(catalog);
}

static uint64_t size_of(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 ? (uint64_t)file.st_size : 0;
}

bool entry_has_begun(const struct entry *entry)
{
    return entry->fd >= 0 && (!entry->recorder || size_of(entry->fd) > PCPROF_HEADER_BYTES);
}

static bool has_room(const struct catalog *catalog, struct error *err)
{
    return catalog->entries->len < MAX_ENTRIES ||
           error_set(err, ERROR_LIMIT, 0, "close some, or merge them with `pcctl report`",
                     "no more than %d profiles can be open at once", MAX_ENTRIES);
}

/* A new recording is still empty. */
static bool is_import(int fd)
{
    g_autoptr(GByteArray) head = g_byte_array_set_size(g_byte_array_new(), FILE_KIND_HEAD_BYTES);
    ssize_t size = pread(fd, head->data, head->len, 0);
    struct error ignored;
    return size > 0 &&
           file_kind_of(g_byte_array_set_size(head, (guint)size), &ignored) != FILE_KIND_PCPROF;
}

static struct entry *add(struct catalog *catalog, const char *name, const char *path, int fd)
{
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){.id = ++catalog->last_id,
                            .name = g_strdup(name),
                            .path = g_strdup(path),
                            .fd = fd,
                            .is_import = is_import(fd)};
    g_ptr_array_add(catalog->entries, entry);
    return entry;
}

/* A pipe can be read only once. */
static int copy_to_memory(int fd)
{
    OWNED_FD copy = memfd_create("profile", MFD_CLOEXEC);
    char chunk[1 << 16];
    ssize_t size = -1;
    while (copy >= 0 && (size = read(fd, chunk, sizeof chunk)) > 0) {
        errno = EFBIG;
        if (size_of(copy) > MAX_BYTES_IN_MEMORY || !io_write_all(copy, chunk, (size_t)size))
            return -1;
    }
    return size == 0 && lseek(copy, 0, SEEK_SET) == 0 ? MOVE_FD(copy) : -1;
}

struct entry *catalog_add_file(struct catalog *catalog, const char *path, struct error *err)
{
    if (!has_room(catalog, err))
        return NULL;
    bool is_input = g_str_equal(path, "-");
    OWNED_FD given = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat file;
    bool is_on_disk = given >= 0 && !is_input && fstat(given, &file) == 0 && S_ISREG(file.st_mode);
    OWNED_FD fd = is_on_disk || given < 0 ? MOVE_FD(given) : copy_to_memory(given);
    if (fd < 0) {
        error_set(err, ERROR_FAILED, errno, "name a .pcprof, folded or pprof file",
                  "cannot open %s", path);
        return NULL;
    }
    OWNED(profile) trial = profile_file_read_fd(fd, path, NULL, NULL, err);
    g_autofree char *name = g_path_get_basename(is_input ? "standard input" : path);
    return trial ? add(catalog, name, is_on_disk ? path : NULL, MOVE_FD(fd)) : NULL;
}

struct entry *catalog_add_upload(struct catalog *catalog, const char *name, int fd,
                                 struct error *err)
{
    OWNED_FD file = fd;
    uint64_t n_bytes = size_of(file);
    for (guint i = 0; i < catalog->entries->len; i++) {
        const struct entry *entry = catalog->entries->pdata[i];
        n_bytes += entry->path ? 0 : size_of(entry->fd);
    }
    if (n_bytes > MAX_BYTES_IN_MEMORY) {
        error_set(err, ERROR_LIMIT, 0, "close some, or name them on pcctl's command line",
                  "the uploaded files would take more than %s",
                  word_bytes(MAX_BYTES_IN_MEMORY).text);
        return NULL;
    }
    return has_room(catalog, err) ? add(catalog, name, NULL, MOVE_FD(file)) : NULL;
}

/* NAME-TIME.pcprof, as `pcctl profile` would call it. */
static struct entry *add_new_file(struct catalog *catalog, const char *stem, struct error *err)
{
    struct word time = word_time((int64_t)clock_read_ns(CLOCK_REALTIME), "%Y%m%d-%H%M%S");
    for (int number = 1; number <= MAX_NUMBERED; number++) {
        g_autofree char *path = number > 1
                                    ? g_strdup_printf("%s-%s-%d.pcprof", stem, time.text, number)
                                    : g_strdup_printf("%s-%s.pcprof", stem, time.text);
        int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (fd >= 0)
            return add(catalog, path, path, fd);
        if (errno != EEXIST)
            break;
    }
    int os_errno = errno;
    g_autofree char *folder = g_get_current_dir();
    error_set(err, ERROR_FAILED, os_errno, "start `pcctl web` in a folder that it can write to",
              "cannot save a recording in %s", folder);
    return NULL;
}

static void discard_file(struct entry *entry)
{
    g_autofree char *path = MOVE(entry->path);
    unlink(path);
    fd_close(&entry->fd);
}

static bool record(void *context, struct error *err)
{
    const struct order *order = ((struct entry *)context)->order;
    return task_run_command(order->recalls ? command_recall : command_profile, order->words,
                            (const struct endpoint *)order->endpoints->data, order->endpoints->len,
                            err);
}

static void on_recorded(void *context, const struct error *failure)
{
    struct entry *entry = context;
    if (failure) {
        entry->failure = *failure;
        error_print(failure, "pcctl");
    }
    if (entry_has_begun(entry))
        fprintf(stderr, "Wrote: %s\n", entry->path);
    else
        discard_file(entry);
    entry->recorder = 0;
}

static size_t count_recordings(const struct catalog *catalog)
{
    size_t n = 0;
    for (guint i = 0; i < catalog->entries->len; i++)
        n += ((struct entry *)catalog->entries->pdata[i])->recorder != 0;
    return n;
}

struct entry *catalog_record(struct catalog *catalog, struct order *order, struct error *err)
{
    OWNED(order) owned = order;
    if (count_recordings(catalog) >= MAX_RECORDINGS) {
        error_set(err, ERROR_LIMIT, 0, "stop one first", "%d recordings are running already",
                  MAX_RECORDINGS);
        return NULL;
    }
    g_autofree char *stem = g_strconcat(order->stem, order->recalls ? "-recalled" : "", NULL);
    struct entry *entry = has_room(catalog, err) ? add_new_file(catalog, stem, err) : NULL;
    if (!entry)
        return NULL;
    entry->order = MOVE(owned);
    entry->recorder = tasks_start(
        catalog->tasks,
        (struct task_plan){record, on_recorded, entry, .output = entry->fd, .is_recording = true},
        err);
    if (entry->recorder)
        return entry;
    discard_file(entry);
    g_ptr_array_remove(catalog->entries, entry);
    return NULL;
}

struct entry *catalog_find(const struct catalog *catalog, const char *id, struct error *err)
{
    uint64_t number = 0;
    text_to_number(id, 1, UINT64_MAX, &number);
    for (guint i = 0; i < catalog->entries->len; i++)
        if (((struct entry *)catalog->entries->pdata[i])->id == number)
            return catalog->entries->pdata[i];
    error_set(err, ERROR_NOT_FOUND, 0, NULL, "no such profile is open");
    return NULL;
}

void catalog_stop(struct catalog *catalog, struct entry *entry)
{
    entry->is_stopping = true;
    tasks_stop(catalog->tasks, entry->recorder);
}

bool catalog_remove(struct catalog *catalog, struct entry *entry, struct error *err)
{
    if (entry->recorder)
        return error_set(err, ERROR_USAGE, 0, "stop it first", "%s is being recorded", entry->name);
    return g_ptr_array_remove(catalog->entries, entry);
}

static const char *state_of(const struct entry *entry)
{
    if (!entry->recorder)
        return entry_has_begun(entry) ? "ready" : "failed";
    return entry->is_stopping ? "stopping" : entry_has_begun(entry) ? "recording" : "starting";
}

json_t *catalog_describe(const struct catalog *catalog)
{
    json_t *described = json_array();
    for (guint i = 0; i < catalog->entries->len; i++) {
        const struct entry *entry = catalog->entries->pdata[i];
        json_array_append_new(
            described,
            json_pack(
                "{sI so so ss sI so so sb}", "id", (json_int_t)entry->id, "name",
                json_text(entry->name), "path", json_text_or_null(entry->path), "state",
                state_of(entry), "bytes", (json_int_t)size_of(entry->fd), "duration_s",
                entry->order ? json_real(clock_seconds(entry->order->duration_ns)) : json_null(),
                "error", http_describe_error(&entry->failure), "has_times", !entry->is_import));
    }
    return described;
}
