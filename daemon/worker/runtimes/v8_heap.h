/* v8_heap.h: reads V8's objects. A value is a tagged word: a small integer, or a pointer plus one.
 */
#pragma once

#include "worker/runtimes/v8_build.h"

enum {
    V8_WORD = 8,
    V8_ARRAY_DATA = 16, /* of any kind of array, after its length */
};

struct v8_heap {
    const struct v8_layout *at;
    struct target_memory *memory;
};

static inline bool v8_is_object(uint64_t value)
{
    return (value & 7) == 1 && value < UINT64_C(1) << 57;
}

static inline int32_t v8_integer(uint64_t value)
{
    return (int32_t)(value >> 32);
}

static inline uint64_t v8_address(uint64_t object, int64_t offset)
{
    return object - 1 + (uint64_t)offset;
}

/* These give 0 if `object` is not one. A weak reference comes back as a strong one. */
uint64_t v8_field(const struct v8_heap *heap, uint64_t object, int64_t offset);
uint64_t v8_element(const struct v8_heap *heap, uint64_t array, int64_t index);
/* -1 if it is no object, or the collector has just moved it. */
int v8_type(const struct v8_heap *heap, uint64_t object);
/* The contents of an array of bytes, for g_free; or NULL. */
uint8_t *v8_bytes(const struct v8_heap *heap, uint64_t array, size_t *size);

/* Takes the next UTF-16 units of a string. */
typedef void v8_units_fn(void *context, const uint16_t *units, size_t count);
/* -1 if it is no string. */
int64_t v8_string_length(const struct v8_heap *heap, uint64_t string);
/* Passes on a string's first `most` units. False if they cannot all be read. */
bool v8_string_visit(const struct v8_heap *heap, uint64_t string, size_t most, v8_units_fn *take,
                     void *context);
/* As UTF-8, cut to a length fit for a name. For g_free; NULL if it is no string. */
char *v8_string_text(const struct v8_heap *heap, uint64_t string);
