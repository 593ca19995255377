#include "profile/file_kind.h"

#include "profile/folded_reader.h"
#include "profile/pprof_reader.h"

#define MAKE_ONE "`pcctl profile -o FILE.pcprof` makes one"
#define USE_THE_SOURCE "name the .pcprof that it was made from"
#define COLLAPSE "stackcollapse-perf.pl"
#define UNPACK "unpack it first"
#define BYTES(text) text, sizeof(text) - 1

enum {
    PCPROF_HEADER_BYTES = 12
};

struct signature {
    const char *bytes;
    size_t size;
    const char *what;
    const char *hint;
};

/* At the very start. */
static const struct signature binaries[] = {
    {BYTES("PERFILE2"), "a perf.data file", "run: perf script | " COLLAPSE " | pcctl report -"},
    {BYTES("\177ELF"), "an ELF program or core dump",
     "to profile a program: pcctl profile -- PROGRAM"},
    {BYTES("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"), "a gperftools CPU profile",
     "convert it with `go tool pprof -proto PROGRAM FILE`"},
    {BYTES("FLR\0"), "a Java Flight Recorder file", "convert it with `jfrconv -o collapsed`"},
    {BYTES("PK\3\4"), "a zip archive", UNPACK},
    {BYTES("\x28\xb5\x2f\xfd"), "compressed with zstd", UNPACK},
    {BYTES("\3757zXZ"), "compressed with xz", UNPACK},
    {BYTES("BZh91AY"), "compressed with bzip2", UNPACK},
    {BYTES("\x89PNG"), "a picture", USE_THE_SOURCE},
    {BYTES("PCDPROF\r"), "a .pcprof that was copied as text",
     "copy it again from where it was recorded, as a binary file"},
};

/* Anywhere in the head, in lower case. */
static const struct signature texts[] = {
    {BYTES("<!doctype html"), "an HTML page", "open it in a browser, or " USE_THE_SOURCE},
    {BYTES("<html"), "an HTML page", "open it in a browser, or " USE_THE_SOURCE},
    {BYTES("<svg"), "an SVG picture", "open it in a browser, or " USE_THE_SOURCE},
    {BYTES("git-lfs.github.com"), "a Git LFS pointer", "run `git lfs pull`"},
    {BYTES("heap profile:"), "a Go profile as text", "fetch it again without ?debug=1"},
    {BYTES("profile: total "), "a Go profile as text", "fetch it again without ?debug=1"},
    {BYTES("{\""), "JSON", USE_THE_SOURCE},
    {BYTES("{\n"), "JSON", USE_THE_SOURCE},
    {BYTES(":\n\t"), "the output of `perf script`", "pass it through " COLLAPSE " first"},
    {BYTES(": \n\t"), "the output of `perf script`", "pass it through " COLLAPSE " first"},
};

static bool begins_with(const GByteArray *head, const char *bytes, size_t size)
{
    return head->len >= size && memcmp(head->data, bytes, size) == 0;
}

static enum file_kind refuse(const char *what, const char *hint, struct error *err)
{
    error_set(err, ERROR_MALFORMED, 0, hint,
              "it is %s, not a .pcprof file, a pprof or folded stacks", what);
    return FILE_KIND_FOREIGN;
}

enum file_kind file_kind_of(const GByteArray *head, struct error *err)
{
    if (!head->len)
        return refuse("empty", MAKE_ONE, err);
    if (head->len < PCPROF_HEADER_BYTES && begins_with(head, BYTES("PCDPROF"))) {
        error_set(err, ERROR_MALFORMED, 0, "copy it again from where it was recorded",
                  "it is a .pcprof that was cut short in its header");
        return FILE_KIND_FOREIGN;
    }
    if (begins_with(head, BYTES("PCDPROF\n")))
        return FILE_KIND_PCPROF;
    if (begins_with(head, BYTES("\x1f\x8b")))
        return FILE_KIND_GZIP;
    for (size_t i = 0; i < COUNT_OF(binaries); i++)
        if (begins_with(head, binaries[i].bytes, binaries[i].size))
            return refuse(binaries[i].what, binaries[i].hint, err);
    if (pprof_reader_recognizes(head->data, head->len))
        return FILE_KIND_PPROF;
    if (!memchr(head->data, '\0', head->len) || folded_reader_is_utf16(head->data, head->len))
        return FILE_KIND_TEXT;
    return refuse("binary data of an unknown kind", MAKE_ONE, err);
}

void file_kind_explain_text(const GByteArray *text, struct error *err)
{
    g_autofree char *head =
        g_ascii_strdown((const char *)text->data, MIN(text->len, FILE_KIND_HEAD_BYTES));
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (strstr(head, texts[i].bytes)) {
            refuse(texts[i].what, texts[i].hint, err);
            return;
        }
    }
}
