/* protocol.h: the ways in which a store takes profiles. */
#pragma once

#include "pprof.pb-c.h"
#include "push/parcel.h"
#include "push/tags.h"

/* What a store's answer says beside its status. */
struct receipt {
    char *message; /* untrusted, for g_free; or NULL */
    bool rejects;  /* although the status is one of success */
};

struct protocol {
    const char *name;
    const char *path;
    const char *headers[3]; /* ended by NULL */
    const char *reserved;   /* characters that a label's value cannot have */
    const char *caveat;     /* or NULL */
    /* The profile is one from pprof_for_store. */
    void (*encode)(const Pprof__Profile *profile, const GArray *tags, struct parcel *parcel);
    /* NULL where an answer is only text. */
    struct receipt (*read_answer)(bool is_success, const GString *body);
};

extern const struct protocol otlp_protocol, pyroscope_protocol;

const struct protocol *protocol_by_name(const char *name, struct error *err);
bool protocol_check_tags(const struct protocol *protocol, const GArray *tags, struct error *err);
/* Where to post, given the store's address with or without the protocol's path. For g_free. */
char *protocol_url(const struct protocol *protocol, const char *address, struct error *err);
