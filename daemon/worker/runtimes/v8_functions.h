/* v8_functions.h: the names, scripts and lines of V8's functions. */
#pragma once

#include "worker/runtimes/v8_heap.h"

#define V8_LANGUAGE "javascript"

/* It lasts as long as the table that gave it. */
struct v8_function {
    const struct routine *routine;  /* NULL if it could not be read */
    const struct v8_script *script; /* NULL for a builtin */
};

struct v8_functions;
/* Borrows both. */
struct v8_functions *v8_functions_new(const struct v8_heap *heap, struct glossary *glossary);
void v8_functions_free(struct v8_functions *functions);

/* The SharedFunctionInfo of a closure, or 0 if this is no longer one. */
uint64_t v8_shared_of(const struct v8_heap *heap, uint64_t closure);
bool v8_is_builtin(const struct v8_heap *heap, uint64_t shared);
struct v8_function v8_functions_read(struct v8_functions *functions, uint64_t shared);
/* `position` counts UTF-16 units in its script. If it is negative, this gives the first line. */
struct site *v8_functions_site(struct v8_functions *functions, struct v8_function function,
                               int64_t position);
