/* demangle.h: a symbol's name as its programmer would write it. */
#pragma once

/* Knows C++ and both Rust schemes, and drops a symbol version. Free the result with g_free. */
char *demangle(const char *symbol);
