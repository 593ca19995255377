/* address.h: where pcd listens: unix://PATH, tcp://HOST[:PORT] (always TLS) or tcp+plain://. */
#pragma once

#include <netdb.h>
#include <sys/un.h>

#include "base/error.h"
#include "base/owned.h"

struct address {
    enum {
        ADDRESS_UNIX,
        ADDRESS_TLS,
        ADDRESS_PLAIN_TCP,
    } kind;
    struct sockaddr_un path;
    char host[256];
    int port;
};

bool address_parse(const char *url, struct address *address, struct error *err);

typedef struct addrinfo addrinfo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(addrinfo, freeaddrinfo)

/* For TCP. Gives NULL on failure. */
addrinfo *address_resolve(const struct address *address, struct error *err);

/* Has the kernel end a TCP connection whose other side has been unreachable for some seconds. */
void address_watch_link(int fd);
