#include "namer/search.h"

#include "namer/download.h"
#include "namer/reading.h"
#include "namer/reply.h"
#include "profile/name_detail.h"
#include "terminal/wording.h"

enum {
    /* Build-ID trees and copies give the same file many times over. */
    MAX_TRIES = 4
};

static bool lacks(const struct order_file *wanted, uint64_t detail)
{
    for (size_t i = 0; i < wanted->n_places; i++)
        if (wanted->places[i].detail < detail)
            return true;
    return false;
}

static bool lacks_addresses(const struct order_file *wanted)
{
    for (size_t i = 0; i < wanted->n_places; i++)
        if (!wanted->places[i].address)
            return true;
    return false;
}

static const char *why_refused(const struct shelf_file *file)
{
    return file->problem ? file->problem : "its build ID is that of another build";
}

static const struct shelf_file *fetch(struct search *search, enum download_kind kind,
                                      const char *build_id, const struct order_file *wanted)
{
    if (!search->may_download)
        return NULL;
    struct error why;
    g_autofree char *path = download(kind, build_id, &why);
    if (!path) {
        search->may_download = why.kind != ERROR_TIMEOUT;
        if (why.kind != ERROR_NOT_FOUND)
            reply_warning("debuginfod_failed", why.hint,
                          "a download from the servers in DEBUGINFOD_URLS failed: %s", why.cause);
        return NULL;
    }
    const struct shelf_file *file = shelf_add_file(search->shelf, path);
    if (g_str_equal(file->facts.build_id, build_id))
        return file;
    g_autofree char *word = wording_shell_word(path);
    g_autofree char *hint =
        g_strdup_printf("use another server, once the cached copy is gone: rm -f %s", word);
    reply_warning("bad_debug_file", hint, "the file that debuginfod gave for %s was refused: %s",
                  wanted->path, why_refused(file));
    return NULL;
}

static const struct shelf_file *find_program(struct search *search, const struct order_file *wanted)
{
    const struct shelf_file *file;
    for (unsigned i = 0; (file = shelf_with_build_id(search->shelf, wanted->build_id, i)); i++)
        if (file->facts.has_code)
            return file;
    if (!lacks_addresses(wanted))
        return NULL;
    file = fetch(search, DOWNLOAD_PROGRAM, wanted->build_id, wanted);
    if (!file)
        reply_warning("no_debug_file", "put that file too, stripped or not, under a --symbol-dir",
                      "a debug file alone cannot name %s, since the profile has only its offsets",
                      wanted->path);
    return file;
}

/* Gives whether the file told all that there is to tell. */
static bool try_file(struct search *search, const struct order_file *wanted,
                     const struct shelf_file *file)
{
    struct reading reading = {
        .wanted = wanted,
        .shelf = search->shelf,
        .program = file->facts.has_code ? file : find_program(search, wanted),
        .debug = file->facts.has_code ? NULL : file,
    };
    const char *alt_id = file->facts.alt_id;
    if (*alt_id && !(reading.alt = shelf_with_build_id(search->shelf, alt_id, 0)))
        reading.alt = fetch(search, DOWNLOAD_DEBUG_FILE, alt_id, wanted);
    return reading_run(&reading) && file->facts.has_dwarf;
}

/* The likeliest mistake is the right file from the wrong build. */
static void warn_of_namesake(const struct shelf *shelf, const struct order_file *wanted)
{
    g_autofree char *linked = g_strconcat(basename(wanted->path), ".debug", NULL);
    g_autofree char *in_tree = g_strconcat(wanted->build_id + 2, ".debug", NULL);
    const char *names[] = {in_tree, linked, basename(wanted->path)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct shelf_file *file = shelf_with_name(shelf, names[i], 0);
        if (file) {
            reply_warning("bad_debug_file", "use the file of the very build that was profiled",
                          "%s was refused for %s: %s", file->path, wanted->path, why_refused(file));
            return;
        }
    }
}

bool search_name(struct search *search, const struct order_file *wanted)
{
    if (strlen(wanted->build_id) < 2)
        return false;
    const struct shelf_file *file;
    unsigned n_tried = 0;
    while (n_tried < MAX_TRIES &&
           (file = shelf_with_build_id(search->shelf, wanted->build_id, n_tried))) {
        n_tried++;
        if (try_file(search, wanted, file))
            return true;
    }
    file = lacks(wanted, NAME_DETAIL_LINE)
               ? fetch(search, DOWNLOAD_DEBUG_FILE, wanted->build_id, wanted)
               : NULL;
    if (file)
        try_file(search, wanted, file);
    else if (!n_tried && lacks(wanted, NAME_DETAIL_FUNCTION))
        warn_of_namesake(search->shelf, wanted);
    return file || n_tried;
}
