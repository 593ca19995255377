/* header_file.h: the HTTP headers that a user keeps in a file. They are secrets, so no error
 * quotes them. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

/* Both give lines of the form "Name: value", at least one; or NULL. */
GPtrArray *header_file_read(const char *path, struct error *err);
GPtrArray *header_file_parse(const char *text, size_t size, struct error *err);

/* Takes their values out of something that a server said. */
void header_file_redact(const GPtrArray *headers, GString *text);
