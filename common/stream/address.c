#include "stream/address.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/io.h"

enum {
    DEFAULT_PORT = 7447,
    PROBE_INTERVAL_S = 2,
    GIVE_UP_MS = 10000,
};

static bool starts_with(const char *url, const char *scheme)
{
    return g_ascii_strncasecmp(url, scheme, strlen(scheme)) == 0;
}

bool address_parse(const char *url, struct address *address, struct error *err)
{
    *address = (struct address){.kind = ADDRESS_UNIX};
    if (starts_with(url, "unix:"))
        return io_unix_address(url, &address->path, err);

    bool is_tls = starts_with(url, "tcp:");
    address->kind = is_tls ? ADDRESS_TLS : ADDRESS_PLAIN_TCP;
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    if ((!is_tls && !starts_with(url, "tcp+plain:")) || !host || !*host || !g_uri_get_port(uri) ||
        g_uri_get_userinfo(uri) || strlen(g_uri_get_path(uri)) > 1 || strpbrk(url, "?# \t") ||
        g_strlcpy(address->host, host, sizeof address->host) >= sizeof address->host)
        return error_set(err, ERROR_USAGE, 0,
                         "write it as unix:///path/to/socket or tcp://HOST:PORT",
                         "\"%s\" is not an address", url);
    address->port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : DEFAULT_PORT;
    return true;
}

addrinfo *address_resolve(const struct address *address, struct error *err)
{
    g_autofree char *port = g_strdup_printf("%d", address->port);
    addrinfo *found = NULL;
    int failure = getaddrinfo(address->host, port, &(addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        error_set(err, ERROR_NOT_FOUND, 0, "check the name, or give its IP address",
                  "cannot find host \"%s\": %s", address->host, gai_strerror(failure));
    return failure ? NULL : found;
}

void address_watch_link(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){PROBE_INTERVAL_S}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){PROBE_INTERVAL_S}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){GIVE_UP_MS}, sizeof(int));
}
