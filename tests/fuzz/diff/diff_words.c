/* diff_words.c: the names that `diff` matches, and the numbers that it is given. */
#include "fuzz.h"

#include "diff/figures.h"
#include "diff/stable_name.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    g_autofree char *function = stable_name_of_function(text);
    g_autofree char *module = stable_name_of_module(text);
    g_autofree char *mentioned = stable_name_of_stand_in(text);
    REQUIRE(*function == *text && strlen(function) <= size && strlen(module) <= size);
    REQUIRE(!mentioned || strlen(mentioned) < size);

    g_autoptr(GArray) amounts = g_array_new(false, false, sizeof(double));
    if (figures_parse_work(text, amounts))
        REQUIRE(amounts->len && g_array_index(amounts, double, 0) > 0);
    double share;
    if (figures_parse_percent(text, &share))
        REQUIRE(share >= 0 && share < 1e17);
    return 0;
}
