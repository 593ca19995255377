/* order.h: what pcctl asks of pcctl-namer, the program that reads debug files for it. That is a
 * program of its own because its libraries would slow every start of pcctl.
 * It is run with pcctl's version as its argument and one GVariant as its standard input, and
 * answers in frames: FoundNames and Warning, and last End or Error. */
#pragma once

#include "base/owned.h"

#define ORDER_PROGRAM "pcctl-namer"

/* A file's build ID, its path, and its places. */
#define ORDER_PLACE_TYPE "(tttt)"
#define ORDER_FILE_TYPE "(ssa" ORDER_PLACE_TYPE ")"
/* The folders to search, whether to ask debuginfod, and the files to name. */
#define ORDER_TYPE "(aayba" ORDER_FILE_TYPE ")"

struct order_place {
    uint64_t offset;
    uint64_t address;         /* 0 if the profile does not have it */
    uint64_t function_offset; /* where the function starts, or 0 */
    uint64_t detail;          /* of the name that it has: see name_detail */
};

/* An entry of the order. Both strings are the profile's word. */
struct order_file {
    const char *build_id;
    const char *path;
    const struct order_place *places;
    size_t n_places;
};
