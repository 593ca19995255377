/* python_build.h: tells CPython's version from its file, and where that keeps what is needed. */
#pragma once

#include "worker/runtimes/runtime_kind.h"

/* Addresses are the file's own. */
struct python_build {
    struct runtime_build base;
    struct live_python_program program; /* with no key */
    uint64_t evaluator_offset;          /* in the file, of the function that runs bytecode */
    uint64_t evaluator_bytes;
};

struct runtime_build *python_build_study(const struct export_table *exports);
