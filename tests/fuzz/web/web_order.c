/* web_order.c: the page's request for a recording. */
#include "../fuzz.h"

#include "web/server/order.h"

static bool is_allowed(const char *word)
{
    static const char *const flags[] = {
        "--container=", "--duration=", "--event=", "--frequency=", "--note=",
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (g_str_has_prefix(word, flags[i]))
            return true;
    return g_str_equal(word, "--format=pcprof") || g_str_equal(word, "--no-code");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct endpoint endpoints[] = {{.url = "unix:///a"}, {.url = "unix:///b"}};
    struct error err;
    OWNED(order) order =
        order_parse((const char *)data, size, endpoints, COUNT_OF(endpoints), &err);
    if (!order) {
        REQUIRE(err.kind == ERROR_USAGE);
        return 0;
    }
    REQUIRE(order->endpoints->len >= 1 && order->endpoints->len <= COUNT_OF(endpoints));
    REQUIRE(*order->stem && !strchr(".-", *order->stem) && !strchr(order->stem, '/'));
    for (guint i = 1; i < order->words->len; i++)
        REQUIRE(is_allowed(order->words->pdata[i]));
    return 0;
}
