/* literal.h: JSON values that are safe inside a script element, whatever their text. */
#pragma once

#include "terminal/json_value.h"

/* Each appends `"key":VALUE,`, or just `VALUE,` if the key is NULL. Text is made printable. */
void literal_text(const char *key, const char *text, GString *out);
void literal_number(const char *key, double number, GString *out);
/* Takes over the value. */
void literal_json(const char *key, json_t *value, GString *out);

/* Begins an object or an array with its opening bracket. */
void literal_open(const char *key, char bracket, GString *out);
/* Ends it, in place of the last comma inside it. A comma follows. */
void literal_close(char bracket, GString *out);
