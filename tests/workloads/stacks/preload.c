/* preload.c: a library that never lets the dynamic loader finish. */
#include <unistd.h>

#include "chain.h"

FRAME __attribute__((constructor)) static void before_the_program(void)
{
    volatile ssize_t n_written = write(STDOUT_FILENO, "\n", 1);
    while (n_written == 1)
        work(100000);
}
