/* guard.h: decides which requests come from the person who started the server. */
#pragma once

#include "web/server/http.h"

enum {
    GUARD_SECRET_LENGTH = 32 /* hexadecimal digits */
};

struct guard {
    /* Opens everything. It is in the printed URL, and in each call that the page makes. */
    char token[GUARD_SECRET_LENGTH + 1];
    /* Stands for the token in the URL that the browser is started with, which other users can
     * read from its arguments. It works once, and only from a process of `ticket_holder`. */
    char ticket[GUARD_SECRET_LENGTH + 1];
    uid_t ticket_holder;
    /* A cookie that opens only the page's own files. A browser shows its cookies to every port of
     * a host, so the token must not be one. */
    char pass[GUARD_SECRET_LENGTH + 1];
    char pass_name[GUARD_SECRET_LENGTH + 1];
    const char *bound_name; /* borrowed; NULL on loopback */
};

enum guard_rank {
    RANK_STRANGER,
    RANK_PASS,   /* has shown the cookie */
    RANK_LINK,   /* has followed the URL with the token or the ticket */
    RANK_BEARER, /* has the token in a header, which no other site can make a browser send */
};

bool guard_init(struct guard *guard, const char *bound_name, struct error *err);

/* Whether a Host header names this server in a way that no other site's DNS can. Any port will do,
 * since `ssh -L` and `docker run -p` change it. */
bool guard_knows_host(const struct guard *guard, const char *host);
/* Checks Host and Origin. */
bool guard_check_site(const struct guard *guard, const struct exchange *exchange,
                      struct error *err);
enum guard_rank guard_rank(const struct guard *guard, const struct exchange *exchange);
/* Adds the cookie to the reply, and spends the ticket if the request has it. */
void guard_welcome(struct guard *guard, struct exchange *exchange);
