/* unit.h: cmocka, and the little that all unit tests share. */
#pragma once

#include "base/io.h"
#include "base/owned.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

/* Defines a test and enters it in the list that unit_main.c runs, so that none can be forgotten. */
#define TEST(claim)                                                                                \
    static void claim(void **state);                                                               \
    __attribute__((constructor)) static void claim##_enter(void)                                   \
    {                                                                                              \
        unit_enter((struct CMUnitTest)cmocka_unit_test(claim));                                    \
    }                                                                                              \
    static void claim(G_GNUC_UNUSED void **state)

void unit_enter(struct CMUnitTest test);

/* Like assert_string_equal, but either may be NULL. */
#define assert_text(actual, expected)                                                              \
    assert_string_equal(unit_or_null(actual), unit_or_null(expected))

/* The same, and frees `actual`. */
#define assert_new_text(actual, expected)                                                          \
    do {                                                                                           \
        g_autofree char *new_text = (actual);                                                      \
        assert_text(new_text, expected);                                                           \
    } while (0)

static inline const char *unit_or_null(const char *text)
{
    return text ? text : "(NULL)";
}

/* A new descriptor from which these bytes can be read. */
static inline int file_of(const void *bytes, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    assert_true(fd >= 0 && io_write_all(fd, bytes, size) && lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

static inline int file_of_text(const char *text)
{
    return file_of(text, strlen(text));
}
