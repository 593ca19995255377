/* What a pod's sandbox runs. */
#include <signal.h>
#include <unistd.h>

static void leave(int number)
{
    (void)number;
    _exit(0);
}

int main(void)
{
    signal(SIGTERM, leave);
    for (;;)
        pause();
}
