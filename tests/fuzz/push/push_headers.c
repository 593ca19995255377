/* push_headers.c: the file of --header-file. */
#include "../fuzz.h"

#include "push/header_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    g_autoptr(GPtrArray) headers = header_file_parse((const char *)data, size, &err);
    REQUIRE(headers ? headers->len > 0 : *err.hint != '\0');
    for (guint i = 0; headers && i < headers->len; i++) {
        const char *line = headers->pdata[i];
        REQUIRE(g_str_is_ascii(line) && !strpbrk(line, "\r\n") && strchr(line, ':') > line);
    }
    g_autofree char *text = fuzz_text(data, size);
    g_autoptr(GString) echo = g_string_new(text);
    header_file_redact(headers, echo);
    REQUIRE(echo->len <= size);
    return 0;
}
