#include "annotate/source_finder.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_FILE_BYTES = 16 << 20,
    MAX_TAIL_PARTS = 64,
};

struct source_finder {
    GPtrArray *folders;  /* as given */
    GPtrArray *roots;    /* the same with no links in them, each ending in a slash */
    GHashTable *by_path; /* as the profile has it; borrows the texts, and NULL is a miss */
    GHashTable *by_file; /* owns the texts: any number of paths may lead to one */
};

static void free_text(void *element)
{
    struct source_text *text = element;
    if (!text)
        return;
    g_strfreev(text->lines);
    g_free(text->path);
    g_free(text);
}

struct source_finder *source_finder_new(void)
{
    struct source_finder *finder = g_new(struct source_finder, 1);
    finder->folders = g_ptr_array_new_with_free_func(g_free);
    finder->roots = g_ptr_array_new_with_free_func(g_free);
    finder->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    finder->by_file = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_text);
    return finder;
}

void source_finder_free(struct source_finder *finder)
{
    if (!finder)
        return;
    g_ptr_array_unref(finder->folders);
    g_ptr_array_unref(finder->roots);
    g_hash_table_unref(finder->by_path);
    g_hash_table_unref(finder->by_file);
    g_free(finder);
}

bool source_finder_add_folder(struct source_finder *finder, const char *folder, struct error *err)
{
    char root[PATH_MAX];
    bool exists = realpath(folder, root);
    if (!exists || !g_file_test(root, G_FILE_TEST_IS_DIR))
        return error_set(err, ERROR_USAGE, exists ? ENOTDIR : errno,
                         "give --source-dir the folder that holds the program's sources",
                         "cannot look for sources in \"%s\"", folder);
    g_ptr_array_add(finder->folders, g_strdup(folder));
    g_ptr_array_add(finder->roots, g_build_filename(root, "/", NULL));
    g_hash_table_remove_all(finder->by_path);
    return true;
}

bool source_finder_has_folders(const struct source_finder *finder)
{
    return finder && finder->folders->len;
}

/* NULL unless it is a regular file of text. */
static char *read_text(const char *file)
{
    struct stat facts;
    if (stat(file, &facts) < 0 || !S_ISREG(facts.st_mode) || facts.st_size > MAX_FILE_BYTES)
        return NULL;
    g_autofree char *bytes = NULL;
    size_t size;
    if (!g_file_get_contents(file, &bytes, &size, NULL) || memchr(bytes, 0, size))
        return NULL;
    static const char order_mark[] = "\xef\xbb\xbf";
    return g_utf8_make_valid(bytes + (g_str_has_prefix(bytes, order_mark) ? strlen(order_mark) : 0),
                             -1);
}

static struct source_text *load_text(const char *file, const char *folder, const char *tail)
{
    g_autofree char *whole = read_text(file);
    if (!whole)
        return NULL;
    GPtrArray *lines = g_ptr_array_new();
    for (const char *start = whole; *start;) {
        const char *end = strchrnul(start, '\n');
        size_t length = (size_t)(end - start);
        g_ptr_array_add(lines, g_strndup(start, length - (length && end[-1] == '\r')));
        start = *end ? end + 1 : end;
    }
    struct source_text *text = g_new(struct source_text, 1);
    text->path = g_build_filename(folder, tail, NULL);
    text->n_lines = lines->len;
    g_ptr_array_add(lines, NULL);
    text->lines = (char **)g_ptr_array_free(lines, false);
    return text;
}

static const struct source_text *find_beneath(struct source_finder *finder, guint folder,
                                              const char *tail)
{
    const char *root = finder->roots->pdata[folder];
    g_autofree char *wanted = g_strconcat(root, tail, NULL);
    char file[PATH_MAX];
    /* A link may lead out of the folder, or to such as .env and .git/config inside it. */
    if (!realpath(wanted, file) || !g_str_has_prefix(file, root) ||
        strstr(file + strlen(root) - 1, "/."))
        return NULL;
    struct source_text *text;
    if (!g_hash_table_lookup_extended(finder->by_file, file, NULL, (void **)&text)) {
        text = load_text(file, finder->folders->pdata[folder], tail);
        g_hash_table_insert(finder->by_file, g_strdup(file), text);
    }
    return text;
}

static const struct source_text *search(struct source_finder *finder, const char *path)
{
    /* This settles "." and ".." by spelling alone, and leaves none. */
    g_autofree char *plain = g_canonicalize_filename(path, "/");
    size_t n_parts = 0;
    for (const char *at = plain; *at; at++)
        n_parts += *at == '/';
    for (const char *slash = plain; slash; slash = strchr(slash + 1, '/'), n_parts--) {
        for (guint i = 0; n_parts <= MAX_TAIL_PARTS && i < finder->roots->len; i++) {
            const struct source_text *text = find_beneath(finder, i, slash + 1);
            if (text)
                return text;
        }
    }
    return NULL;
}

const struct source_text *source_finder_find(struct source_finder *finder, const char *path)
{
    if (!source_finder_has_folders(finder) || !path || !*path)
        return NULL;
    const struct source_text *text;
    if (!g_hash_table_lookup_extended(finder->by_path, path, NULL, (void **)&text)) {
        text = search(finder, path);
        g_hash_table_insert(finder->by_path, g_strdup(path), (void *)text);
    }
    return text;
}
