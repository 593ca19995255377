/* tcp.c: tcp:// and tcp+plain://, each with a token. */
#include <errno.h>
#include <fcntl.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <sys/socket.h>

#include "base/io.h"
#include "stream/address.h"
#include "transport/carrier.h"

enum {
    CONNECT_TIMEOUT_S = 5
};

static char *credential_path(const char *given, const struct address *address, const char *name)
{
    return given ? g_strdup(given)
                 : g_build_filename(g_get_user_config_dir(), "pcd", "hosts", address->host, name,
                                    NULL);
}

static char *read_token(const char *path, struct error *err)
{
    g_autofree char *text = io_read_text_at(AT_FDCWD, path);
    const char *hint = "copy there the token that `pcctl keygen` made, or give --token-file";
    if (!text)
        error_set(err, ERROR_FAILED, errno, hint, "cannot read a token from %s", path);
    else if (!g_utf8_validate(text, -1, NULL) || !*g_strstrip(text))
        error_set(err, ERROR_FAILED, 0, hint, "%s holds no token", path);
    else
        return g_strdup(text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0));
    return NULL;
}

static int connect_to(const struct address *address, struct error *err)
{
    g_autoptr(addrinfo) found = address_resolve(address, err);
    for (const addrinfo *each = found; each; each = each->ai_next) {
        OWNED_FD fd = socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        struct timeval timeout = {.tv_sec = CONNECT_TIMEOUT_S};
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
        address_watch_link(fd);
        if (connect(fd, each->ai_addr, each->ai_addrlen) == 0)
            return MOVE_FD(fd);
        error_set(err, ERROR_FAILED, errno == EINPROGRESS ? ETIMEDOUT : errno,
                  "check that pcd listens there, and that no firewall is in the way",
                  "cannot connect to %s port %d", address->host, address->port);
    }
    return -1;
}

static SSL *prepare_tls(const struct address *address, const char *ca_path, struct error *err)
{
    g_autoptr(SSL_CTX) context = duplex_tls_context(TLS_client_method());
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (!SSL_CTX_load_verify_file(context, ca_path)) {
        error_set(err, ERROR_FAILED, access(ca_path, R_OK) ? errno : 0,
                  "copy there the cert.pem that `pcctl keygen` made, or give --tls-ca",
                  "cannot read a certificate from %s", ca_path);
        return NULL;
    }
    SSL *tls = SSL_new(context);
    if (!tls)
        g_error("out of memory");
    SSL_set1_host(tls, address->host); /* a name or an IP address */
    if (!g_hostname_is_ip_address(address->host))
        SSL_set_tlsext_host_name(tls, (char *)address->host);
    return tls;
}

static bool shake_hands(const struct carrier *carrier, const struct address *address,
                        const char *ca_path, struct error *err)
{
    if (SSL_set_fd(carrier->tls, carrier->fd) && SSL_connect(carrier->tls) == 1)
        return true;
    long verdict = SSL_get_verify_result(carrier->tls);
    if (verdict == X509_V_OK)
        return error_set(err, ERROR_FAILED, 0, "if that pcd listens without TLS, use tcp+plain://",
                         "TLS with %s failed: %s", address->host, duplex_tls_reason());
    error_set(err, ERROR_DENIED, 0, "use the name that was given to `pcctl keygen --name`",
              "the certificate of %s is not trusted: %s", address->host,
              X509_verify_cert_error_string(verdict));
    if (verdict != X509_V_ERR_HOSTNAME_MISMATCH && verdict != X509_V_ERR_IP_ADDRESS_MISMATCH)
        error_hint(err, "%s must be that pcd's current cert.pem, or its issuer's", ca_path);
    return false;
}

bool carrier_open_tcp(struct carrier *carrier, const struct endpoint *endpoint, struct error *err)
{
    struct address address;
    if (!address_parse(endpoint->url, &address, err))
        return false;
    g_autofree char *token_path = credential_path(endpoint->token_file, &address, "token");
    g_autofree char *ca_path = credential_path(endpoint->tls_ca, &address, "cert.pem");
    bool is_tls = address.kind == ADDRESS_TLS;
    carrier->token = read_token(token_path, err);
    carrier->tls = carrier->token && is_tls ? prepare_tls(&address, ca_path, err) : NULL;
    if (!carrier->token || (is_tls && !carrier->tls))
        return false;
    carrier->fd = connect_to(&address, err);
    return carrier->fd >= 0 && (!is_tls || shake_hands(carrier, &address, ca_path, err));
}
