#include "base/quantity.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

struct unit {
    const char *suffix;
    uint64_t size;
};

static bool parse(const char *text, const struct unit *units, size_t n_units, double most,
                  uint64_t *amount)
{
    char *suffix = NULL;
    double number = g_ascii_strtod(text, &suffix);
    if (suffix == text || suffix != text + strspn(text, "0123456789."))
        return false;
    suffix += suffix[0] == ' ' && suffix[1];
    for (size_t i = 0; i < n_units; i++) {
        double scaled = ceil(number * (double)units[i].size);
        if (g_ascii_strcasecmp(suffix, units[i].suffix) == 0 && scaled <= most) {
            *amount = (uint64_t)scaled;
            return true;
        }
    }
    return false;
}

bool quantity_duration(const char *text, uint64_t *duration_ns)
{
    static const struct unit units[] = {
        {"ms", NS_PER_MS},    {"", NS_PER_S},         {"s", NS_PER_S},
        {"m", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S}, {"d", 86400 * NS_PER_S},
    };
    return parse(text, units, COUNT_OF(units), 366.0 * 24 * 3600 * NS_PER_S, duration_ns);
}

bool quantity_bytes(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {
        {"", 1},         {"K", 1 << 10},   {"KB", 1 << 10}, {"KiB", 1 << 10}, {"M", 1 << 20},
        {"MB", 1 << 20}, {"MiB", 1 << 20}, {"G", 1 << 30},  {"GB", 1 << 30},  {"GiB", 1 << 30},
    };
    return parse(text, units, COUNT_OF(units), 0x1p50, bytes);
}
