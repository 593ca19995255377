/* namer_link.h: has sites named, without waiting, by a namer that may crash or hang. */
#pragma once

#include <ev.h>

#include "worker/broker_link.h"
#include "worker/module.h"

struct namer_callbacks {
    /* Once for each site that was asked about, whether or not it has a name. */
    void (*on_answer)(void *context, struct site *site);
    /* The module will get no more names. */
    void (*on_problem)(void *context, const struct module *module, const char *problem);
    /* The module may lack some names, or its lines and inlined frames. */
    void (*on_flaw)(void *context, const struct module *module, const char *flaw);
    /* After each round of answers. */
    void (*on_progress)(void *context);
    void *context;
};

struct namer_link;
/* Borrows the loop and the broker's link. */
struct namer_link *namer_link_new(struct ev_loop *loop, struct broker_link *broker,
                                  struct namer_callbacks callbacks);
void namer_link_free(struct namer_link *link);
DEFINE_OWNED(namer_link);

typedef void namer_code_fn(void *context, struct module *module, uint64_t offset,
                           const Ipc__PieceCode *code);
/* While `on_code` is not NULL, names come with their pieces, and it is given what code is found. */
void namer_link_want_code(struct namer_link *link, namer_code_fn *on_code, void *context);

/* These three only take note, until namer_link_send. */
void namer_link_ask(struct namer_link *link, struct site *site);
void namer_link_ask_code(struct namer_link *link, struct module *module, uint64_t offset,
                         uint32_t size);
void namer_link_forget(struct namer_link *link, uint32_t module_id);
void namer_link_send(struct namer_link *link);

/* Sends a request that has `sought` about this file, and waits. Gives the reply for message_free.
 */
Ipc__NameReply *namer_link_seek(struct namer_link *link, const struct module *module,
                                Ipc__NameRequest *request, struct error *err);

bool namer_link_is_idle(const struct namer_link *link);
