/* json_value.h: what every JSON document of pcctl's shares. What is unknown is null. */
#pragma once

#include <jansson.h>

#include "base/owned.h"

enum {
    JSON_FORMAT_VERSION = 1
};

/* The text need not be valid UTF-8. */
json_t *json_text(const char *text);
/* Null for NULL or "". */
json_t *json_text_or_null(const char *text);
/* Null for NAN. */
json_t *json_real_or_null(double value);
/* Null for 0. */
json_t *json_id_or_null(uint64_t id);

/* Takes over the document. `flags` are those of json_dumps. */
void json_append(json_t *document, size_t flags, GString *out);
