#include "symbols/demangle.h"

#include <setjmp.h>
#include <string.h>

#include "base/owned.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>

enum {
    MAX_MANGLED_BYTES = 8192,
    /* Parts of a name refer to earlier ones, so a few hundred bytes can stand for terabytes. */
    MAX_READABLE_BYTES = 64 << 10,
};

struct output {
    GString *text;
    jmp_buf when_full;
};

static void append(const char *part, size_t length, void *context)
{
    struct output *output = context;
    g_string_append_len(output->text, part, (gssize)length);
    if (output->text->len > MAX_READABLE_BYTES)
        longjmp(output->when_full, 1); /* libiberty has no other way to be stopped */
}

static bool write_readable(const char *symbol, int options, struct output *output)
{
    if (setjmp(output->when_full)) {
        g_string_append(output->text, "…");
        return true;
    }
    /* Rust first: its older names are valid C++ names too. */
    if (rust_demangle_callback(symbol, options, append, output))
        return true;
    g_string_truncate(output->text, 0);
    return cplus_demangle_v3_callback(symbol, options, append, output);
}

char *demangle(const char *symbol)
{
    const char *version = strstr(symbol, "@@");
    version = version ? version : strstr(symbol, "@GLIBC");
    g_autofree char *bare =
        version ? g_strndup(symbol, (size_t)(version - symbol)) : g_strdup(symbol);
    /* With parameters, so that overloads stay apart. */
    int options = DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI;
    /* libiberty's own guard for the stack turns down any C++ name over 1024 bytes. */
    if (g_str_has_prefix(bare, "_Z") && strlen(bare) <= MAX_MANGLED_BYTES)
        options |= DMGL_NO_RECURSE_LIMIT;
    struct output output = {.text = g_string_new(NULL)};
    bool is_mangled = write_readable(bare, options, &output);
    char *readable = g_string_free(output.text, !is_mangled);
    return readable ? readable : MOVE(bare);
}
