#include "worker/debug_files.h"

#include <string.h>
#include <sys/stat.h>

#include "ipc/bounds.h"
#include "symbols/debug_link.h"

enum {
    /* Samples wait while a checksum is worked out. A longer file is left for the namer to check. */
    MAX_SUMMED_BYTES = 16 << 20,
};

struct search {
    struct broker_link *broker;
    const Ipc__Query *whose;
    const struct debug_link *link;
    /* Results: */
    int fd;
    char *path;
    bool on_host;
    char *refusal;
};

static void search_clear(struct search *search)
{
    fd_close(&search->fd);
    g_free(search->path);
    g_free(search->refusal);
}

#define OWNED_SEARCH __attribute__((cleanup(search_clear))) struct search

static bool is_acceptable(struct search *search, int fd, const char *path)
{
    struct stat file;
    struct error why;
    if (!search->link->build_id && fstat(fd, &file) == 0 && file.st_size > MAX_SUMMED_BYTES)
        return true;
    if (debug_link_check(search->link, fd, &why))
        return true;
    if (!search->refusal)
        search->refusal = g_strdup_printf("%s was refused: %s", path, why.cause);
    return false;
}

/* The broker gives the first that exists, so it is asked again only after a refusal. */
static bool try_places(struct search *search, Ipc__Query__Kind kind, char **places)
{
    ProtobufCBinaryData paths[LIMIT_PLACES];
    Ipc__Query query = IPC__QUERY__INIT;
    query.kind = kind;
    query.target = search->whose->target;
    query.tid = search->whose->tid;
    query.view = search->whose->view;
    query.places = paths;
    for (; query.n_places < LIMIT_PLACES && places[query.n_places]; query.n_places++)
        paths[query.n_places] = (ProtobufCBinaryData){strlen(places[query.n_places]),
                                                      (uint8_t *)places[query.n_places]};

    while (query.n_places) {
        struct error err;
        OWNED_FD fd = -1;
        OWNED_MESSAGE(Ipc__Answer) answer =
            broker_link_ask_for_file(search->broker, &query, &fd, &err);
        if (!answer && err.kind == ERROR_TIMEOUT && !search->refusal)
            search->refusal =
                g_strdup_printf("its debug file could not be looked for: %s", err.cause);
        if (!answer || answer->place >= query.n_places)
            break;
        const char *path = (const char *)query.places[answer->place].data;
        if (is_acceptable(search, fd, path)) {
            search->fd = MOVE_FD(fd);
            search->path = g_strdup(path);
            return true;
        }
        query.places += answer->place + 1;
        query.n_places -= answer->place + 1;
    }
    return false;
}

/* The host is searched by build ID, and by a path only where a file of the host's gave it. */
static void follow(struct search *search, const char *origin, bool origin_is_on_host)
{
    const struct debug_link *link = search->link;
    g_auto(GStrv) inside = debug_link_places(link, origin, DEBUG_LINK_ROOT);
    if (!origin_is_on_host && try_places(search, IPC__QUERY__KIND__DEBUG_FILE, inside))
        return;
    struct debug_link trusted = {link->build_id, .name = origin_is_on_host ? link->name : NULL};
    g_auto(GStrv) outside = debug_link_places(&trusted, NULL, DEBUG_LINK_ROOT);
    search->on_host = try_places(search, IPC__QUERY__KIND__HOST_DEBUG_FILE, outside);
}

struct debug_files debug_files_find(struct broker_link *broker, const Ipc__Query *whose, int fd,
                                    const char *path)
{
    struct debug_files files = NO_DEBUG_FILES;
    files.has_dwarf = debug_link_has_dwarf(fd);
    OWNED(debug_link) link = files.has_dwarf ? NULL : debug_link_to_debug_file(fd);
    OWNED_SEARCH debug = {broker, whose, link, .fd = -1};
    if (link)
        follow(&debug, *path == '/' ? path : NULL, false);
    if (debug.fd >= 0) {
        fd = files.debug_fd = MOVE_FD(debug.fd);
        path = debug.path;
        files.has_dwarf = debug_link_has_dwarf(fd);
    } else {
        files.problem = MOVE(debug.refusal);
    }

    OWNED(debug_link) alt_link = files.has_dwarf ? debug_link_to_alt_file(fd) : NULL;
    OWNED_SEARCH alt = {broker, whose, alt_link, .fd = -1};
    if (alt_link)
        follow(&alt, *path == '/' ? path : NULL, debug.on_host);
    files.alt_fd = MOVE_FD(alt.fd);
    return files;
}

void debug_files_close(struct debug_files *files)
{
    fd_close(&files->debug_fd);
    fd_close(&files->alt_fd);
    g_free(MOVE(files->problem));
}
