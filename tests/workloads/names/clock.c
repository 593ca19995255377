/* Spends its time in the vDSO. */
#include <time.h>

int main(void)
{
    for (struct timespec now;;)
        clock_gettime(CLOCK_MONOTONIC, &now);
}
