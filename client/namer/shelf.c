#include "namer/shelf.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

#include "namer/reply.h"
#include "namer/venture.h"
#include "symbols/debug_link.h"
#include "symbols/section_table.h"

struct shelf {
    GPtrArray *files;
    guint n_examined;
    GHashTable *by_build_id; /* arrays of files, as is the next */
    GHashTable *by_name;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FTS, fts_close)

static void free_file(void *element)
{
    struct shelf_file *file = element;
    g_free(file->path);
    g_free(file->problem);
    g_free(file);
}

static GHashTable *new_index(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
}

struct shelf *shelf_new(void)
{
    struct shelf *shelf = g_new0(struct shelf, 1);
    shelf->files = g_ptr_array_new_with_free_func(free_file);
    shelf->by_build_id = new_index();
    shelf->by_name = new_index();
    return shelf;
}

void shelf_free(struct shelf *shelf)
{
    if (!shelf)
        return;
    g_hash_table_unref(shelf->by_build_id);
    g_hash_table_unref(shelf->by_name);
    g_ptr_array_unref(shelf->files);
    g_free(shelf);
}

int shelf_file_open(const struct shelf_file *file)
{
    struct stat status;
    OWNED_FD fd = file ? open(file->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
    return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? MOVE_FD(fd) : -1;
}

static bool has_section(const struct section_table *table, const char *name)
{
    struct section section;
    return section_table_find(table, name, &section) && section_has_bytes(&section);
}

static void copy_id(char *into, struct debug_link *taken)
{
    OWNED(debug_link) link = taken;
    if (link && link->build_id)
        g_strlcpy(into, link->build_id, SHELF_ID_BYTES);
}

/* In a child: answers with the facts of each file that is yet to be examined. */
static void examine(const void *context)
{
    const struct shelf *shelf = context;
    for (guint i = shelf->n_examined; i < shelf->files->len; i++) {
        struct shelf_facts facts = {0};
        struct error not_elf;
        OWNED_FD fd = shelf_file_open(shelf->files->pdata[i]);
        OWNED(section_table) table = fd >= 0 ? section_table_new(fd, &not_elf) : NULL;
        facts.is_readable = fd >= 0;
        /* A file that is cut short has lost its sections, and may still show its build ID. */
        if (table && (has_section(table, ".shstrtab") || has_section(table, ".strtab"))) {
            copy_id(facts.build_id, debug_link_to_debug_file(fd));
            copy_id(facts.alt_id, debug_link_to_alt_file(fd));
            facts.has_code = has_section(table, ".text");
            facts.has_symbols = has_section(table, ".symtab");
            facts.has_dwarf = has_section(table, ".debug_info");
        }
        reply_bytes(&facts, sizeof facts);
    }
}

static int worth(const struct shelf_file *file)
{
    return 2 * !!file->facts.has_dwarf + !!file->facts.has_symbols;
}

static void file_under(GHashTable *index, char *key, struct shelf_file *file)
{
    GPtrArray *files = g_hash_table_lookup(index, key);
    if (!files) {
        files = g_ptr_array_new();
        g_hash_table_insert(index, key, files);
    }
    guint place = files->len;
    while (place && worth(files->pdata[place - 1]) < worth(file))
        place--;
    g_ptr_array_insert(files, (gint)place, file);
}

static void settle_next(struct shelf *shelf, const void *facts, const char *problem)
{
    struct shelf_file *file = shelf->files->pdata[shelf->n_examined++];
    memcpy(&file->facts, facts, sizeof file->facts);
    file->facts.build_id[SHELF_ID_BYTES - 1] = file->facts.alt_id[SHELF_ID_BYTES - 1] = '\0';
    if (!problem && !*file->facts.build_id)
        problem = file->facts.is_readable ? "it is not a whole ELF file with a build ID"
                                          : "it cannot be opened";
    file->problem = g_strdup(problem);
    file_under(shelf->by_name, basename(file->path), file);
    if (!problem)
        file_under(shelf->by_build_id, file->facts.build_id, file);
}

/* One child does for all, and the next takes over after a file that was its end. */
static void examine_new_files(struct shelf *shelf)
{
    const size_t size = sizeof(struct shelf_facts);
    while (shelf->n_examined < shelf->files->len) {
        g_autoptr(GByteArray) answer = g_byte_array_new();
        struct error why = {.cause = "it was passed over"};
        venture_run(&(struct venture){examine, shelf, VENTURE_PATIENCE_S, false}, answer, &why);
        for (size_t at = 0; at + size <= answer->len && shelf->n_examined < shelf->files->len;
             at += size)
            settle_next(shelf, answer->data + at, NULL);
        if (shelf->n_examined < shelf->files->len)
            settle_next(shelf, &(struct shelf_facts){0}, why.cause);
    }
}

static struct shelf_file *add_path(struct shelf *shelf, const char *path)
{
    struct shelf_file *file = g_new0(struct shelf_file, 1);
    file->path = g_strdup(path);
    g_ptr_array_add(shelf->files, file);
    return file;
}

const struct shelf_file *shelf_add_file(struct shelf *shelf, const char *path)
{
    const struct shelf_file *file = add_path(shelf, path);
    examine_new_files(shelf);
    return file;
}

static int by_name(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

void shelf_add_folder(struct shelf *shelf, const char *folder)
{
    g_autoptr(FTS) walk = fts_open((char *[]){(char *)folder, NULL},
                                   FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    bool has_warned = false;
    for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F ||
            (entry->fts_info == FTS_SL && g_file_test(entry->fts_path, G_FILE_TEST_IS_REGULAR))) {
            add_path(shelf, entry->fts_path);
        } else if (entry->fts_errno && !has_warned) {
            reply_warning("bad_debug_file", "", "%s was not searched: %s", entry->fts_path,
                          g_strerror(entry->fts_errno));
            has_warned = true;
        }
    }
    examine_new_files(shelf);
}

static const struct shelf_file *look_up(GHashTable *index, const char *key, unsigned place)
{
    const GPtrArray *files = g_hash_table_lookup(index, key);
    return files && place < files->len ? files->pdata[place] : NULL;
}

const struct shelf_file *shelf_with_build_id(const struct shelf *shelf, const char *build_id,
                                             unsigned place)
{
    return look_up(shelf->by_build_id, build_id, place);
}

const struct shelf_file *shelf_with_name(const struct shelf *shelf, const char *name,
                                         unsigned place)
{
    return look_up(shelf->by_name, name, place);
}
