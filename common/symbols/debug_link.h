/* debug_link.h: what an ELF file says about another file that holds debug data for it: where that
 * may be, and how to know it. Nothing here opens a path. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

#define DEBUG_LINK_ROOT "/usr/lib/debug"

/* The strings are the file's own word: any bytes. */
struct debug_link {
    char *build_id; /* in hexadecimal, or NULL */
    char *name;     /* a file's name, or a path in a link to a dwz file; or NULL */
    bool has_crc;
    uint32_t crc;
};

/* These borrow fd, and give NULL if the file has no such link. */
struct debug_link *debug_link_to_debug_file(int fd);
/* The file that dwz made of what several had in common. `fd` is the file that has the DWARF. */
struct debug_link *debug_link_to_alt_file(int fd);
/* For a file known only by its build ID. Gives NULL unless that is plain hexadecimal. */
struct debug_link *debug_link_of_build_id(const char *build_id);
void debug_link_free(struct debug_link *link);
DEFINE_OWNED(debug_link);

/* ".build-id/ab/cdef.debug", for g_free; NULL if the link has no build ID. */
char *debug_link_build_id_path(const struct debug_link *link);
/* Where the linked file may be, best first, for g_strfreev. `origin` is the absolute path of the
 * file that has the link, or NULL, and `debug_root` is a folder such as DEBUG_LINK_ROOT. A place
 * may hold "..", or be any path at all: resolve it under the root that the file came from. */
char **debug_link_places(const struct debug_link *link, const char *origin, const char *debug_root);

/* Whether this is the linked file: by build ID if the link has one, else by its checksum, for
 * which all of it is read. */
bool debug_link_check(const struct debug_link *link, int candidate_fd, struct error *err);

/* Whether a file has DWARF of its own, and so needs no debug file. */
bool debug_link_has_dwarf(int fd);
