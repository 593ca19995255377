#include "web/server/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <string.h>

#include "base/io.h"

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static void describe(struct listener *listener)
{
    union address own = {0};
    getsockname(listener->fd, &own.any, &(socklen_t){sizeof own});
    char text[INET6_ADDRSTRLEN];
    if (own.any.sa_family == AF_INET) {
        listener->is_loopback = ntohl(own.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
        inet_ntop(AF_INET, &own.v4.sin_addr, text, sizeof text);
        g_snprintf(listener->authority, sizeof listener->authority, "%s:%u",
                   own.v4.sin_addr.s_addr == INADDR_ANY ? "127.0.0.1" : text,
                   ntohs(own.v4.sin_port));
    } else {
        listener->is_loopback = IN6_IS_ADDR_LOOPBACK(&own.v6.sin6_addr);
        inet_ntop(AF_INET6, &own.v6.sin6_addr, text, sizeof text);
        g_snprintf(listener->authority, sizeof listener->authority, "[%s]:%u",
                   IN6_IS_ADDR_UNSPECIFIED(&own.v6.sin6_addr) ? "::1" : text,
                   ntohs(own.v6.sin6_port));
    }
}

static int listen_at(const struct addrinfo *place)
{
    OWNED_FD fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                   bind(fd, place->ai_addr, place->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0
               ? MOVE_FD(fd)
               : -1;
}

bool listener_open(struct listener *listener, const char *address, uint16_t port, struct error *err)
{
    g_autofree char *service = g_strdup_printf("%u", port);
    g_autofree char *bare = *address == '[' && g_str_has_suffix(address, "]")
                                ? g_strndup(address + 1, strlen(address) - 2)
                                : g_strdup(address);
    struct addrinfo *places;
    int failure =
        getaddrinfo(bare, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places);
    if (failure)
        return error_set(err, ERROR_USAGE, 0,
                         "give an address such as 127.0.0.1 or 0.0.0.0, and the port with --port",
                         "\"%s\" is no value for --bind: %s", address, gai_strerror(failure));
    /* A later address stands in only for one that this machine lacks, as ::1 may be lacking. */
    const struct addrinfo *place = places;
    while ((listener->fd = listen_at(place)) < 0 && errno != EADDRINUSE && place->ai_next)
        place = place->ai_next;
    int os_errno = errno;
    freeaddrinfo(places);
    if (listener->fd < 0)
        return error_set(err, ERROR_FAILED, os_errno,
                         os_errno == EADDRINUSE || os_errno == EACCES
                             ? "choose another --port, or leave it out to get a free one"
                             : "give --bind an address of this machine, or 0.0.0.0 for all of them",
                         "cannot listen on port %u of %s", port, address);
    describe(listener);
    return true;
}

/* As /proc/net/tcp spells it. */
static void append_address(GString *out, const union address *address)
{
    if (address->any.sa_family == AF_INET)
        g_string_append_printf(out, "%08X", address->v4.sin_addr.s_addr);
    for (size_t i = 0; address->any.sa_family == AF_INET6 && i < 4; i++)
        g_string_append_printf(out, "%08X", address->v6.sin6_addr.s6_addr32[i]);
    g_string_append_printf(out, ":%04X ", ntohs(address->v4.sin_port));
}

bool listener_peer_is(int connection, uid_t user)
{
    union address own = {0};
    union address peer = {0};
    if (getsockname(connection, &own.any, &(socklen_t){sizeof own}) < 0 ||
        getpeername(connection, &peer.any, &(socklen_t){sizeof peer}) < 0)
        return false;
    g_autoptr(GString) row = g_string_new(": ");
    append_address(row, &peer);
    append_address(row, &own);
    g_string_append(row, "01 "); /* established */

    g_autofree char *wanted = g_strdup_printf("%u", user);
    g_autoptr(FILE) table =
        fopen(own.any.sa_family == AF_INET ? "/proc/net/tcp" : "/proc/net/tcp6", "re");
    for (char line[512], owner[16]; table && fgets(line, sizeof line, table);) {
        const char *found = strstr(line, row->str);
        if (found && sscanf(found + row->len, "%*s %*s %*s %15s", owner) == 1)
            return g_str_equal(owner, wanted);
    }
    return false;
}
