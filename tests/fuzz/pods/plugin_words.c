/* plugin_words.c: the plugin's command line, a word to a line. */
#include "../fuzz.h"

#include "invocation.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    g_auto(GStrv) words = g_strsplit(text, "\n", -1);
    struct invocation in;
    struct error err = {0};
    if (invocation_parse(&in, words, &err))
        REQUIRE(in.wants_help || (in.command && !(in.selector && in.pods->len)));
    else
        REQUIRE(err.kind == ERROR_USAGE && *err.cause && *err.hint);
    for (guint i = 0; i < in.pods->len; i++)
        REQUIRE(g_ascii_isalnum(*(const char *)in.pods->pdata[i]));
    invocation_clear(&in);
    return 0;
}
