#include "unit.h"

#include "base/text.h"

TEST(whatever_could_steer_a_terminal_becomes_a_space)
{
    assert_new_text(text_printable("a\033[2J\r\n\tb\177"), "a [2J   b ");
    assert_new_text(text_printable("one-byte CSI\xc2\x9b."), "one-byte CSI .");
    assert_new_text(text_printable("\xe2\x80\xaereversed\xe2\x80\xac."), " reversed .");
    assert_new_text(text_printable("line separator\xe2\x80\xa8."), "line separator .");
}

TEST(valid_text_is_kept_and_invalid_bytes_are_replaced)
{
    assert_new_text(text_printable("größe<名前>"), "größe<名前>");
    assert_new_text(text_printable("x\xffy"), "x\uFFFDy");
}

static const char *guess_for(const char *typed)
{
    static const char *const words[] = {"shop-web-1", "redis", "cache", "caches"};
    struct text_guess guess = {.typed = typed};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        text_guess_consider(&guess, words[i]);
    return guess.best;
}

TEST(guess_is_the_nearest_word)
{
    assert_text(guess_for("rdeis"), "redis");
    assert_text(guess_for("REDIS"), "redis");
    assert_text(guess_for("cachess"), "caches");
    assert_text(guess_for("web"), "shop-web-1");
}

TEST(nothing_is_guessed_for_a_distant_word)
{
    g_autofree char *very_long = g_strnfill(1000, 'c');
    assert_text(guess_for("postgres"), NULL);
    assert_text(guess_for(very_long), NULL);
}
