/* own_code.h: the test program and its libraries, as ELF files to test on. */
#pragma once

#include "unit.h"

#include "object/elf_image.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>

struct own_code {
    int fd;
    struct elf_image *image;
    uint64_t address; /* in the file, of the place that it was opened by */
};

static inline void own_code_free(struct own_code *code)
{
    elf_image_free(code->image);
    close(code->fd);
    g_free(code);
}
DEFINE_OWNED(own_code);

/* Opens the file from which `place` was loaded. */
static inline struct own_code *own_code_at(const void *place)
{
    Dl_info info;
    struct link_map *loaded = NULL;
    assert_true(dladdr1(place, &info, (void **)&loaded, RTLD_DL_LINKMAP));
    struct own_code *code = g_new0(struct own_code, 1);
    struct error err;
    code->fd = open(*loaded->l_name ? loaded->l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    code->image = elf_image_new(code->fd, &err);
    code->address = (uintptr_t)place - loaded->l_addr;
    assert_non_null(code->image);
    return code;
}
