/* function_table.h: the things that can stand in a stack, each once, and which of them each
 * location of a profile is. */
#pragma once

#include "profile/profile.h"

struct function {
    enum function_kind {
        FUNCTION_USER,
        FUNCTION_KERNEL,
        /* Not code, but what stacks are grouped under: */
        FUNCTION_ROOT,
        FUNCTION_CONTAINER,
        FUNCTION_PROCESS,
        FUNCTION_TRUNCATED,
    } kind;
    const char *name; /* "module+0xOFFSET" unless is_named */
    bool is_named;
    bool has_own_frame;                  /* somewhere it is not inlined */
    const struct profile_module *module; /* NULL unless it is code */
    const char *file;                    /* may be empty */
    /* In samples. The call tree fills them in. */
    double self;
    double total;
};

static inline bool function_is_code(const struct function *function)
{
    return function->kind == FUNCTION_USER || function->kind == FUNCTION_KERNEL;
}

/* Whether it is a function of a runtime's language, such as Python. */
static inline bool function_has_language(const struct function *function)
{
    return function_is_code(function) && *function->module->language;
}

struct function_table;
/* Borrows the profile, which must grow no further. */
struct function_table *function_table_new(const struct profile *profile);
void function_table_free(struct function_table *table);
DEFINE_OWNED(function_table);

size_t function_table_size(const struct function_table *table);
struct function *function_table_get(const struct function_table *table, size_t index);

/* The index of something that is not code. */
uint32_t function_table_group(struct function_table *table, enum function_kind kind,
                              const char *name);
/* The indexes of a location's functions, innermost first. There is at least one. */
const uint32_t *function_table_at(const struct function_table *table, uint32_t location,
                                  size_t *count);
