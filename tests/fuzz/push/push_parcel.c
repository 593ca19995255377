/* push_parcel.c: a file in the spool. */
#include "../fuzz.h"

#include "push/parcel.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED(parcel) found = parcel_unpack(data, size);
    if (found) {
        g_autoptr(GString) again = parcel_pack(found);
        REQUIRE(again->len == size && memcmp(again->str, data, size) == 0);
    }

    /* No fuzzer guesses a checksum, so the input also serves as the contents. */
    OWNED(parcel) made = parcel_new();
    g_autofree char *query = fuzz_text(data, size);
    g_string_append(made->query, query);
    g_string_append_len(made->body, size ? (const char *)data : "", (gssize)size);
    g_autoptr(GString) file = parcel_pack(made);
    OWNED(parcel) back = parcel_unpack(file->str, file->len);
    REQUIRE(!back || (g_string_equal(back->body, made->body) && !strpbrk(query, " #/\r\n")));
    REQUIRE(!parcel_unpack(file->str, file->len - 1));
    return 0;
}
