/* pprof_reader.h: reads a pprof profile that is no longer compressed. */
#pragma once

#include "profile/importer.h"

/* Whether a file that begins with these bytes may be one. The format has no signature. */
bool pprof_reader_recognizes(const uint8_t *bytes, size_t size);

bool pprof_reader_read(struct importer *importer, const uint8_t *bytes, size_t size,
                       struct error *err);
