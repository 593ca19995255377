/* pod_list.c: what kubectl prints of pods. */
#include "../fuzz.h"

#include "pod_list.h"

static bool is_harmless(const char *name)
{
    return *name != '-' && !name[strcspn(name, "/?&%=, \n")];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    g_autoptr(GPtrArray) pods = pod_list_parse(text, &(struct error){0});
    for (guint i = 0; pods && i < pods->len; i++) {
        const struct pod *pod = pods->pdata[i];
        REQUIRE(*pod->name && *pod->namespace && pod->containers && pod->running);
        REQUIRE(is_harmless(pod->name) && is_harmless(pod->namespace) && is_harmless(pod->node));
    }
    return 0;
}
