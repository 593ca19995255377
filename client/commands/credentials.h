/* credentials.h: what a new TCP listener needs. Everything is made in memory. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

struct credentials {
    char *cert_pem; /* self-signed */
    char *key_pem;
    char *token;
    char *token_sha256; /* in hexadecimal */
};

/* `host` is a DNS name or an IP address. Anything else is a usage error. */
struct credentials *credentials_new(const char *host, struct error *err);
void credentials_free(struct credentials *credentials);
DEFINE_OWNED(credentials);
