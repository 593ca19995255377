/* libelf_leak.h: for the targets that unwind a damaged file. */
#pragma once

/* Where it finds no .eh_frame section, libdw has libelf load the whole file. libelf 0.188 then
 * never frees the sections that it had read before. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libelf.so";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
