#include "ipc/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)

static BIO *open_pem(ProtobufCBinaryData pem)
{
    return BIO_new_mem_buf(pem.len ? (const char *)pem.data : "", (int)pem.len);
}

static bool use_chain(SSL_CTX *context, ProtobufCBinaryData pem)
{
    g_autoptr(BIO) text = open_pem(pem);
    g_autoptr(X509) own = PEM_read_bio_X509(text, NULL, NULL, NULL);
    if (!own || !SSL_CTX_use_certificate(context, own))
        return false;
    for (X509 *issuer; (issuer = PEM_read_bio_X509(text, NULL, NULL, NULL));)
        SSL_CTX_add0_chain_cert(context, issuer);
    ERR_clear_error();
    return true;
}

static bool use_key(SSL_CTX *context, ProtobufCBinaryData pem)
{
    g_autoptr(BIO) text = open_pem(pem);
    g_autoptr(EVP_PKEY) key = PEM_read_bio_PrivateKey(text, NULL, NULL, ""); /* never prompts */
    return key && SSL_CTX_use_PrivateKey(context, key) && SSL_CTX_check_private_key(context);
}

SSL_CTX *certificate_load(const Ipc__Listen *listener, struct error *err)
{
    const char *hint = "`pcctl keygen` makes a matching pair";
    g_autoptr(SSL_CTX) context = duplex_tls_context(TLS_server_method());
    if (!use_chain(context, listener->cert_pem))
        error_set(err, ERROR_MALFORMED, 0, hint, "the cert is not a PEM certificate (%s)",
                  duplex_tls_reason());
    else if (!use_key(context, listener->key_pem))
        error_set(err, ERROR_MALFORMED, 0, hint,
                  "the key is not that cert's unencrypted PEM key (%s)", duplex_tls_reason());
    else
        return MOVE(context);
    return NULL;
}
