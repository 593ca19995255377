/* parcel.h: one request for a store, less its address and its headers. */
#pragma once

#include "base/owned.h"

struct parcel {
    GString *query; /* URL-encoded; may be empty */
    GString *body;
};

struct parcel *parcel_new(void);
void parcel_free(struct parcel *parcel);
DEFINE_OWNED(parcel);

/* As a file: "PCDPUSH\n", the CRC-32 of what follows it, the lengths of the query and the body, and
 * those two. The numbers have 4 bytes, little-endian. */
GString *parcel_pack(const struct parcel *parcel);
/* NULL unless it is whole. */
struct parcel *parcel_unpack(const void *bytes, size_t size);
