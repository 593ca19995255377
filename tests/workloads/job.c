/* A request spends 50%, 30% and 20% of its time in parse, render and store. -DPARSE=N gives parse
 * N parts in place of its 50, and -DPADDING moves all the code.
 *
 * `job N` handles N requests. `job serve PATH` answers each byte that a client sends there. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "spin.h"

#ifndef PARSE
#define PARSE 50
#endif

#ifdef PADDING
__asm__(".text\n.skip 12344");
#endif

FRAME static void parse(long part)
{
    spin(PARSE * part);
}

FRAME static void render(long part)
{
    spin(30 * part);
}

FRAME static void store(long part)
{
    spin(20 * part);
}

FRAME static void handle(void)
{
    /* Requests of one length could fall into step with the sampling timer. */
    static unsigned state;
    state = state * 1664525 + 1013904223;
    long part = 3000 + (state >> 20);
    parse(part);
    render(part);
    store(part);
    STAY();
}

static int serve(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, 1) < 0)
        return 1;
    int peer = accept(listener, NULL, NULL);
    char requests[16];
    for (ssize_t n; peer >= 0 && (n = read(peer, requests, sizeof requests)) > 0;) {
        for (ssize_t i = 0; i < n; i++)
            handle();
        if (write(peer, requests, (size_t)n) != n)
            return 1;
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "serve") == 0)
        return serve(argv[2]);
    for (long left = argc == 2 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
        handle();
    return 0;
}
