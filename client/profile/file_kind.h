/* file_kind.h: tells what a file is from its first bytes. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

enum {
    FILE_KIND_HEAD_BYTES = 4096
};

enum file_kind {
    FILE_KIND_FOREIGN,
    FILE_KIND_PCPROF,
    FILE_KIND_GZIP,
    FILE_KIND_PPROF,
    FILE_KIND_TEXT,
};

/* For a foreign file, `err` says what it is and how to get a profile instead. */
enum file_kind file_kind_of(const GByteArray *head, struct error *err);
/* For text that turned out not to be folded stacks: replaces `err` if it is of a known kind. */
void file_kind_explain_text(const GByteArray *text, struct error *err);
