/* fuzz.h: what every fuzz target shares. A target aborts where a promise is broken. */
#pragma once

#include "base/io.h"
#include "base/owned.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(promise) ((promise) ? (void)0 : broken_promise(G_STRLOC, #promise))

G_GNUC_NORETURN static inline void broken_promise(const char *place, const char *promise)
{
    g_printerr("%s: broken promise: %s\n", place, promise);
    abort();
}

/* A new descriptor from which the input can be read. */
static inline int fuzz_file(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    REQUIRE(fd >= 0 && io_write_all(fd, data, size) && lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

/* The input up to its first NUL, for g_free. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    return g_strndup(size ? (const char *)data : "", size);
}
