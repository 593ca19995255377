/* Spends its time in main > outer > hot > middle > innermost, of which the last two are inlined.
 * Tests find lines by the comments that end them. -DHOT=name renames hot. */
#include "inlined.h"

#ifndef HOT
#define HOT hot
#endif

static __attribute__((noinline)) void HOT(long steps)
{
    middle(steps); /* hot calls middle */
    __asm__ volatile("");
}

static __attribute__((noinline)) void outer(long steps)
{
    HOT(steps); /* outer calls hot */
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    (void)argv;
    for (;;)
        outer(argc * 1000000L);
}
