/* A worker that keeps a copy of every message that it sends, until it is killed for it. */
#include <stdlib.h>
#include <string.h>

#include "../modes/clock.h"

enum {
    MESSAGE_BYTES = 256 << 10
};

static void *volatile sent;

FRAME static char *render(void)
{
    return memset(malloc(MESSAGE_BYTES), 'x', MESSAGE_BYTES);
}

FRAME static void keep_for_retry(const char *message)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc) */
    sent = memcpy(malloc(MESSAGE_BYTES), message, MESSAGE_BYTES);
}

int main(void)
{
    FOREVER
    {
        char *message = render();
        keep_for_retry(message);
        free(message);
        sleep_us(10000);
    }
}
