/* disassembly.c: a byte for the processor, one for a known start, and then machine code. */
#include "fuzz.h"

#include "annotate/disassembly.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    g_autoptr(GByteArray) code = g_byte_array_append(g_byte_array_new(), data + 2, (guint)size - 2);
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(uint64_t));
    uint64_t start = data[1];
    g_array_append_val(starts, start);
    g_autoptr(GArray) all = disassembly_of(data[0] % 4, code, 0x1000, starts);
    uint64_t at = 0;
    for (guint i = 0; i < all->len; i++) {
        const struct decoded *one = &g_array_index(all, struct decoded, i);
        REQUIRE(one->position == at && one->size && (at >= start || at + one->size <= start));
        at += one->size;
    }
    REQUIRE(at == code->len);
    return 0;
}
