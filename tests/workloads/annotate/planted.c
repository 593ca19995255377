/* planted.c: spends its time on known lines, which the tests find by their remarks. */
#include <stdio.h>

volatile unsigned long sink;

/* clang-format off */
static inline __attribute__((always_inline)) void stir(void)
{
    for (int i = 0; i < 2000; i++) sink += i; /* in stir */
}

__attribute__((noipa)) void helper(void)
{
    for (int i = 0; i < 1000; i++)
        sink += i;
}

__attribute__((noipa)) void never_called(void)
{
    puts("never");
}

__attribute__((noipa)) void work(void)
{
    stir();                                   /* an inlined call */
    for (int i = 0; i < 7000; i++) sink += i; /* most of the time */
    helper();                                 /* a real call */
    if (sink == 1)
        never_called();
}

/* clang-format on */

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (;;)
        work();
}
