/* module.h: a body of code (a file, the kernel or bare memory) and the places in it that samples
 * have touched. Modules are reference-counted. */
#pragma once

#include <sys/stat.h>

#include "base/pair_map.h"
#include "object/elf_image.h"
#include "object/rule_book.h"
#include "worker/debug_files.h"
#include "worker/site_name.h"

/* A number in the tables of one segment. It means nothing in another. */
struct segment_id {
    uint32_t segment;
    uint32_t id;
};

struct site {
    struct module *module;
    uint64_t offset;
    struct rule_memo memo;
    enum {
        SITE_UNASKED,
        SITE_ASKED,
        SITE_ANSWERED,
    } naming;
    struct site_name *name; /* NULL while nothing is known */
    struct segment_id location;
};

struct module {
    uint32_t id; /* unique in the recording */
    unsigned n_references;
    Pcd__Module__Kind kind;
    char *path;
    int fd;               /* -1 for memory, and where there is a problem */
    char *problem;        /* why it cannot be read, or NULL */
    char *distribution;   /* of the root that it came from, or NULL */
    const char *language; /* NULL, unless its sites are the glossary's */
    struct debug_files debug;
    bool is_generated; /* it stands for all code that processes make as they run */
    bool starts_like_elf;
    bool may_differ_by_process; /* though all have it mapped under one inode */
    struct segment_id entry;
    unsigned namer;          /* the last one that has read it, counted from 1 */
    struct rule_book *rules; /* NULL before its first site, and for what is no readable file */
    bool is_studied;
    struct runtime_build *runtime_build; /* for g_free; NULL unless it was found to be a runtime */
    /* For module.c alone: */
    struct stat as_opened;
    uint32_t sum_of_ends;
    struct elf_image *image; /* NULL unless the whole file is one */
    GPtrArray *sites;
    struct pair_map site_numbers;
};

/* Takes over fd. `problem` is NULL, or says why fd is -1. */
struct module *module_new(uint32_t id, Pcd__Module__Kind kind, const char *path, int fd,
                          const char *problem);
struct module *module_ref(struct module *module);
void module_unref(struct module *module);

/* The site lives as long as its module, or until module_forget_sites. */
struct site *module_site(struct module *module, uint64_t offset);
void module_forget_sites(struct module *module);
/* NULL if it has none, or no site has been asked for yet. */
const char *module_build_id(const struct module *module);
/* As the ELF file counts, or 0. */
uint64_t module_address_of(const struct module *module, uint64_t offset);
/* NULL before its first site, and for what is no ELF file. */
const struct elf_image *module_image(const struct module *module);

/* A site that stands for an address of its image, or NULL unless that is of writable data. */
struct site *module_variable(struct module *module, uint64_t address);

/* Gives the file up if it was written to, or made, after this time on the monotonic clock. What
 * was mapped then is gone, though another program may have its path and even its inode. */
void module_check_older_than(struct module *module, uint64_t mapped_ns);
/* Whether the file has been written to since it was opened. */
bool module_has_changed(const struct module *module);
