/* cursor.h: the one bounds check for foreign bytes. Failure sticks, and later reads give zero. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){.at = bytes, .left = size};
}

/* The result may be unaligned. */
static inline const uint8_t *cursor_take(struct cursor *c, uint64_t count, size_t width)
{
    c->overrun |= count > c->left / width; /* count is foreign: a product could wrap */
    if (c->overrun)
        return NULL;
    const uint8_t *start = c->at;
    c->at += count * width;
    c->left -= count * width;
    return start;
}

/* An unsigned number of up to 8 bytes, little-endian like the machine. */
static inline uint64_t cursor_number(struct cursor *c, size_t width)
{
    uint64_t value = 0;
    const uint8_t *bytes = cursor_take(c, 1, width);
    if (bytes)
        memcpy(&value, bytes, width);
    return value;
}

static inline uint64_t cursor_u64(struct cursor *c)
{
    return cursor_number(c, sizeof(uint64_t));
}

static inline uint32_t cursor_u32(struct cursor *c)
{
    return (uint32_t)cursor_number(c, sizeof(uint32_t));
}

static inline uint16_t cursor_u16(struct cursor *c)
{
    return (uint16_t)cursor_number(c, sizeof(uint16_t));
}

static inline uint8_t cursor_u8(struct cursor *c)
{
    return (uint8_t)cursor_number(c, sizeof(uint8_t));
}

/* A string that ends within the bytes. */
static inline const char *cursor_string(struct cursor *c)
{
    const uint8_t *text = cursor_take(c, strnlen((const char *)c->at, c->left) + 1, 1);
    return text ? (const char *)text : "";
}
