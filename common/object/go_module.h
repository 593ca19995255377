/* go_module.h: where in a file Go's linker has put its tables. */
#pragma once

#include "object/elf_image.h"

enum go_layout {
    GO_1_16,
    GO_1_18,
    GO_1_20,
};

enum {
    GO_MAX_DATA_BASES = 6,
};

/* All are addresses, unless named otherwise. */
struct go_module {
    enum go_layout layout;
    unsigned word_bytes;
    unsigned instruction_bytes; /* the unit of distances in the code */
    uint64_t n_functions;
    uint64_t text; /* what functions' entries count from */
    uint64_t names;
    uint64_t units;
    uint64_t files;
    uint64_t value_tables;
    uint64_t functions;
    /* One of these is what functions' data counts from. Which, changes with Go's release. */
    uint64_t data_bases[GO_MAX_DATA_BASES];
};

bool go_module_find(const struct elf_image *image, struct go_module *module);
