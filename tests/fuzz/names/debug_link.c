/* debug_link.c: an ELF file's links to others, and the places that they lead to. */
#include "fuzz.h"

#include "symbols/debug_link.h"

static void follow(struct debug_link *taken, int fd)
{
    OWNED(debug_link) link = taken;
    if (!link)
        return;
    OWNED(debug_link) by_id = link->build_id ? debug_link_of_build_id(link->build_id) : NULL;
    REQUIRE(link->build_id ? by_id != NULL : link->has_crc);
    g_auto(GStrv) places = debug_link_places(link, "/app/server", DEBUG_LINK_ROOT);
    for (char **place = places; *place; place++)
        REQUIRE(**place == '/');
    struct error err;
    debug_link_check(link, fd, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_FD fd = fuzz_file(data, size);
    debug_link_has_dwarf(fd);
    follow(debug_link_to_debug_file(fd), fd);
    follow(debug_link_to_alt_file(fd), fd);
    return 0;
}
