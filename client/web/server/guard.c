#include "web/server/guard.h"

#include <arpa/inet.h>
#include <errno.h>
#include <openssl/crypto.h>
#include <string.h>
#include <sys/random.h>

#include "base/text.h"
#include "web/server/listener.h"

#define BEARER "Bearer "

static bool draw(char *secret)
{
    uint8_t bytes[GUARD_SECRET_LENGTH / 2];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return false;
    for (size_t i = 0; i < sizeof bytes; i++)
        g_snprintf(secret + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

bool guard_init(struct guard *guard, const char *bound_name, struct error *err)
{
    *guard = (struct guard){.bound_name = bound_name, .ticket_holder = (uid_t)-1};
    return (draw(guard->token) && draw(guard->ticket) && draw(guard->pass) &&
            draw(guard->pass_name)) ||
           error_set(err, ERROR_FAILED, errno, NULL, "cannot draw a random token");
}

static bool matches(const char *shown, const char *secret)
{
    return shown && strlen(shown) == GUARD_SECRET_LENGTH &&
           CRYPTO_memcmp(shown, secret, GUARD_SECRET_LENGTH) == 0;
}

bool guard_knows_host(const struct guard *guard, const char *host)
{
    bool is_v6 = *host == '[';
    size_t length = strcspn(host, is_v6 ? "]" : ":");
    if (is_v6 && !host[length])
        return false;
    const char *rest = host + length + is_v6;
    uint64_t port;
    if (*rest && (*rest != ':' || !g_ascii_isdigit(rest[1]) ||
                  !text_to_number(rest + 1, 0, UINT16_MAX, &port)))
        return false;

    g_autofree char *name = g_ascii_strdown(host + is_v6, (gssize)(length - is_v6));
    struct in6_addr v6;
    struct in_addr v4;
    if (is_v6)
        return inet_pton(AF_INET6, name, &v6) == 1 &&
               (guard->bound_name || IN6_IS_ADDR_LOOPBACK(&v6));
    if (inet_pton(AF_INET, name, &v4) == 1)
        return guard->bound_name || ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
    return g_str_equal(name, "localhost") ||
           (guard->bound_name && (!g_ascii_strcasecmp(name, guard->bound_name) ||
                                  !g_ascii_strcasecmp(name, g_get_host_name())));
}

bool guard_check_site(const struct guard *guard, const struct exchange *exchange, struct error *err)
{
    const char *host = exchange_header(exchange, "Host");
    if (!host || !guard_knows_host(guard, host))
        return error_set(err, ERROR_DENIED, 0,
                         guard->bound_name
                             ? "use its IP address in the URL, or give --bind this name"
                             : "use 127.0.0.1 or localhost in the URL",
                         "this server does not answer to that host name");
    const char *origin = exchange_header(exchange, "Origin");
    g_autofree char *own = g_strconcat("http://", host, NULL);
    return !origin || !g_ascii_strcasecmp(origin, own) ||
           error_set(err, ERROR_DENIED, 0, NULL, "the request comes from another site");
}

static bool shows_ticket(const struct guard *guard, const struct exchange *exchange)
{
    return matches(exchange_parameter(exchange, "ticket"), guard->ticket) &&
           guard->ticket_holder != (uid_t)-1 &&
           listener_peer_is(exchange_socket(exchange), guard->ticket_holder);
}

enum guard_rank guard_rank(const struct guard *guard, const struct exchange *exchange)
{
    const char *authorization = exchange_header(exchange, "Authorization");
    if (authorization && g_str_has_prefix(authorization, BEARER) &&
        matches(authorization + strlen(BEARER), guard->token))
        return RANK_BEARER;
    if (matches(exchange_parameter(exchange, "token"), guard->token) ||
        shows_ticket(guard, exchange))
        return RANK_LINK;
    return matches(exchange_cookie(exchange, guard->pass_name), guard->pass) ? RANK_PASS
                                                                             : RANK_STRANGER;
}

void guard_welcome(struct guard *guard, struct exchange *exchange)
{
    if (matches(exchange_parameter(exchange, "ticket"), guard->ticket))
        guard->ticket_holder = (uid_t)-1;
    g_autofree char *cookie =
        g_strdup_printf("%s=%s; Path=/; HttpOnly; SameSite=Lax", guard->pass_name, guard->pass);
    exchange_add_header(exchange, "Set-Cookie", cookie);
}
