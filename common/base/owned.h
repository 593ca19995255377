/* owned.h: lets a scope release what it holds. GLib's own types use g_autoptr and g_autofree. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#define COUNT_OF(array) G_N_ELEMENTS(array)

/* Lets OWNED(type) attach type_free, which must cope with NULL. */
#define DEFINE_OWNED(type)                                                                         \
    static inline void type##_free_at(struct type **owner)                                         \
    {                                                                                              \
        type##_free(*owner);                                                                       \
    }                                                                                              \
    struct type

#define OWNED(type) __attribute__((cleanup(type##_free_at))) struct type *
#define OWNED_FD __attribute__((cleanup(fd_close))) int

/* Hands over: yields the value and clears the variable. */
#define MOVE(pointer) g_steal_pointer(&(pointer))
#define MOVE_FD(fd) fd_take(&(fd))

static inline int fd_take(int *owner)
{
    int fd = *owner;
    *owner = -1;
    return fd;
}

static inline void fd_close(int *owner)
{
    if (*owner >= 0)
        close(fd_take(owner));
}
