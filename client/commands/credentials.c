#include "commands/credentials.h"

#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "stream/duplex.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_EXTENSION, X509_EXTENSION_free)

enum {
    MAX_HOST_BYTES = 253,
    SERIAL_BITS = 127,
    TOKEN_BYTES = 32,
    VALID_DAYS = 3650,
};

static bool is_ip_address(const char *host)
{
    struct in6_addr either;
    return inet_pton(AF_INET, host, &either) == 1 || inet_pton(AF_INET6, host, &either) == 1;
}

static bool is_dns_name(const char *host)
{
    return strlen(host) <= MAX_HOST_BYTES &&
           g_regex_match_simple("^(\\w[\\w-]{0,62}\\.)*(?!\\d+$)\\w[\\w-]{0,62}$", host,
                                G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0) &&
           g_str_is_ascii(host);
}

static bool add_extension(X509 *cert, int nid, const char *value)
{
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, cert, cert, NULL, NULL, 0);
    g_autoptr(X509_EXTENSION) extension = X509V3_EXT_conf_nid(NULL, &context, nid, value);
    return extension && X509_add_ext(cert, extension, -1);
}

/* Clients check the alternative name. The subject, which is shorter, only tells hosts apart. */
static bool set_names(X509 *cert, const char *host)
{
    g_autofree char *common = g_strndup(host, ub_common_name);
    g_autofree char *alternative = g_strconcat(is_ip_address(host) ? "IP:" : "DNS:", host, NULL);
    X509_NAME *subject = X509_get_subject_name(cert);
    return X509_NAME_add_entry_by_NID(subject, NID_commonName, MBSTRING_ASC, (uint8_t *)common, -1,
                                      -1, 0) &&
           X509_set_issuer_name(cert, subject) &&
           add_extension(cert, NID_subject_alt_name, alternative);
}

static X509 *new_certificate(const char *host, EVP_PKEY *key)
{
    g_autoptr(X509) cert = X509_new();
    g_autoptr(BIGNUM) serial = BN_new();
    bool ok = cert && serial && BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
              BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(cert)) &&
              X509_set_version(cert, X509_VERSION_3) && X509_set_pubkey(cert, key) &&
              /* From yesterday, for a client whose clock is behind. */
              X509_time_adj_ex(X509_getm_notBefore(cert), -1, 0, NULL) &&
              X509_time_adj_ex(X509_getm_notAfter(cert), VALID_DAYS, 0, NULL) &&
              set_names(cert, host) &&
              /* Whoever trusts it trusts this host, and nothing that its key might sign. */
              add_extension(cert, NID_basic_constraints, "critical,CA:FALSE") &&
              add_extension(cert, NID_ext_key_usage, "serverAuth") &&
              add_extension(cert, NID_subject_key_identifier, "hash") &&
              add_extension(cert, NID_authority_key_identifier, "keyid:always") &&
              X509_sign(cert, key, EVP_sha256());
    return ok ? MOVE(cert) : NULL;
}

static char *text_of(BIO *memory)
{
    char *text = NULL;
    long size = BIO_get_mem_data(memory, &text);
    return g_strndup(text, (size_t)size);
}

static bool make_pair(struct credentials *credentials, const char *host)
{
    g_autoptr(EVP_PKEY) key = EVP_EC_gen("P-256");
    g_autoptr(X509) cert = key ? new_certificate(host, key) : NULL;
    g_autoptr(BIO) cert_pem = BIO_new(BIO_s_mem());
    g_autoptr(BIO) key_pem = BIO_new(BIO_s_mem());
    if (!cert || !cert_pem || !key_pem || !PEM_write_bio_X509(cert_pem, cert) ||
        !PEM_write_bio_PrivateKey(key_pem, key, NULL, NULL, 0, NULL, NULL))
        return false;
    credentials->cert_pem = text_of(cert_pem);
    credentials->key_pem = text_of(key_pem);
    return true;
}

/* The prefix keeps a token from being taken for its digest, in a config or by a person. */
static bool make_token(struct credentials *credentials)
{
    uint8_t secret[TOKEN_BYTES];
    if (RAND_priv_bytes(secret, sizeof secret) != 1)
        return false;
    GString *token = g_string_new("pcd_");
    for (size_t i = 0; i < sizeof secret; i++)
        g_string_append_printf(token, "%02x", secret[i]);
    credentials->token = g_string_free(token, false);
    credentials->token_sha256 =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, credentials->token, -1);
    return true;
}

struct credentials *credentials_new(const char *host, struct error *err)
{
    OWNED(credentials) credentials = g_new0(struct credentials, 1);
    if (!is_ip_address(host) && !is_dns_name(host))
        error_set(err, ERROR_USAGE, 0,
                  "give the name that clients will use, with no tcp:// or port",
                  "\"%s\" is neither a host name nor an IP address", host);
    else if (!make_pair(credentials, host) || !make_token(credentials))
        error_set(err, ERROR_FAILED, 0, NULL, "OpenSSL cannot make a certificate and a token: %s",
                  duplex_tls_reason());
    else
        return MOVE(credentials);
    return NULL;
}

void credentials_free(struct credentials *credentials)
{
    if (!credentials)
        return;
    g_free(credentials->cert_pem);
    g_free(credentials->key_pem);
    g_free(credentials->token);
    g_free(credentials->token_sha256);
    g_free(credentials);
}
