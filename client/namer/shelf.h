/* shelf.h: the ELF files that names may be taken from, by build ID and by base name. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

enum {
    SHELF_ID_BYTES = 2 * 64 + 1
};

struct shelf_file {
    char *path;
    char *problem; /* why it cannot be used at all, or NULL */
    struct shelf_facts {
        char build_id[SHELF_ID_BYTES]; /* may be empty */
        char alt_id[SHELF_ID_BYTES];   /* that of its dwz file, or empty */
        uint8_t is_readable;
        uint8_t has_code;
        uint8_t has_symbols;
        uint8_t has_dwarf;
    } facts;
};

struct shelf;
struct shelf *shelf_new(void);
void shelf_free(struct shelf *shelf);
DEFINE_OWNED(shelf);

/* Takes in all that is in or below the folder. Links to files are followed, and links to folders
 * are not. What cannot be read is told to pcctl in a warning. */
void shelf_add_folder(struct shelf *shelf, const char *folder);
/* The result lives as long as the shelf. */
const struct shelf_file *shelf_add_file(struct shelf *shelf, const char *path);

/* Each gives the file at this place among those that match, or NULL after the last. Of those with
 * one build ID, the ones with DWARF come first, then those with symbols. */
const struct shelf_file *shelf_with_build_id(const struct shelf *shelf, const char *build_id,
                                             unsigned place);
const struct shelf_file *shelf_with_name(const struct shelf *shelf, const char *name,
                                         unsigned place);

/* Gives -1 for NULL, and for what is no longer a regular file. */
int shelf_file_open(const struct shelf_file *file);
