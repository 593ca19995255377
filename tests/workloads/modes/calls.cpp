// Calls shop::handle for ever. One call in a hundred computes for 10 ms and then sleeps for 20.
// With "throw" one in ten throws, and with "flood" it calls a tiny function without a pause.
#include <cstdio>
#include <cstring>
#include <stdexcept>

#include "clock.h"

namespace shop
{

FRAME void rebuild_cache()
{
    compute_us(10000);
}

FRAME void flush_log()
{
    sleep_us(20000);
    STAY();
}

static inline __attribute__((always_inline)) void parse()
{
    compute_us(500);
}

FRAME long handle(long number, bool throws)
{
    parse();
    if (throws && number % 10 == 5)
        throw std::runtime_error("refused");
    if (number % 100 == 0) {
        rebuild_cache();
        flush_log();
    }
    return number + 1;
}

FRAME long total(long value)
{
    return value + 1;
}

FRAME double total(double value)
{
    return value + 1;
}

} // namespace shop

int main(int argc, char **argv)
{
    const char *act = argc > 1 ? argv[1] : "";
    std::puts("ready");
    std::fflush(stdout);
    long number = 0;
    FOREVER
    {
        try {
            number = std::strcmp(act, "flood") ? shop::handle(number, !std::strcmp(act, "throw"))
                                               : shop::total(number);
        } catch (const std::runtime_error &) {
            number++;
        }
    }
}
