/* maps_file.c: the text of /proc/PID/maps, and the address space that it describes. */
#include "fuzz.h"

#include "worker/address_space.h"
#include "worker/maps_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GArray) entries = maps_file_read(fuzz_file(data, size));
    OWNED(address_space) space = address_space_new(NULL);
    for (guint i = 0; i < entries->len; i++) {
        const struct maps_entry *entry = &g_array_index(entries, struct maps_entry, i);
        struct module *module = module_new(i + 1, PCD__MODULE__KIND__FILE, entry->path, -1, "gone");
        address_space_map(space, &entry->mapping, module);
        if (entry->mapping.start < entry->mapping.end) {
            const struct site *first = address_space_find(space, entry->mapping.start);
            const struct site *last = address_space_find(space, entry->mapping.end - 1);
            REQUIRE(first && first->module == module && first->offset == entry->mapping.offset);
            REQUIRE(last && last->module == module);
        }
        module_unref(module);
    }
    return 0;
}
