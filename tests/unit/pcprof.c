#include "unit.h"

#include "stream/pcprof.h"

enum {
    HEADER_BYTES = 12
};

struct saved {
    uint8_t bytes[256];
    size_t size;
    size_t size_after[3]; /* each frame */
};

static struct saved save_three_frames(void)
{
    static const uint8_t frames[][7] = {"\0\0\0\3one", "\0\0\0\3two", "\0\0\0\3six"};
    struct saved saved;
    struct error err;
    OWNED_FD fd = file_of_text("");
    OWNED(pcprof_writer) writer = pcprof_writer_new(fd, &err);
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        assert_true(pcprof_writer_append(writer, frames[i], sizeof frames[i], false, &err));
        saved.size_after[i] = (size_t)lseek(fd, 0, SEEK_CUR);
    }
    assert_true(pcprof_writer_append(writer, NULL, 0, true, &err));
    saved.size = (size_t)pread(fd, saved.bytes, sizeof saved.bytes, 0);
    return saved;
}

static bool collect(void *seen, struct frame frame, G_GNUC_UNUSED struct error *err)
{
    g_string_append_len(seen, (const char *)frame.bytes, (gssize)frame.size);
    return true;
}

/* The bodies of all frames, joined, or NULL if the file is refused. */
static char *read_back(const uint8_t *bytes, size_t size, struct error *err)
{
    OWNED_FD fd = file_of(bytes, size);
    GString *seen = g_string_new(NULL);
    return g_string_free(seen, !pcprof_read(fd, collect, seen, err));
}

TEST(file_has_its_header_and_gives_back_its_frames)
{
    struct saved saved = save_three_frames();
    struct error err;
    assert_memory_equal(saved.bytes, "PCDPROF\n\0\0\0\1", HEADER_BYTES);
    assert_new_text(read_back(saved.bytes, saved.size, &err), "onetwosix");
}

TEST(file_cut_at_any_byte_gives_the_frames_written_before_the_cut)
{
    struct saved saved = save_three_frames();
    for (size_t size = 0; size < saved.size; size++) {
        size_t n_whole = 0;
        while (n_whole < COUNT_OF(saved.size_after) && saved.size_after[n_whole] <= size)
            n_whole++;
        g_autofree char *expected =
            size < HEADER_BYTES ? NULL : g_strndup("onetwosix", 3 * n_whole);
        struct error err;
        assert_new_text(read_back(saved.bytes, size, &err), expected);
    }
}

TEST(frame_larger_than_the_buffers_survives)
{
    g_autofree char *body = g_strnfill(FRAME_MAX_BYTES, 'x');
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < FRAME_MAX_BYTES / 2; i++)
        body[i] = (char)g_rand_int_range(random, 1, 128);
    struct error err;
    OWNED_FD fd = file_of_text("");
    OWNED(pcprof_writer) writer = pcprof_writer_new(fd, &err);
    assert_true(pcprof_writer_append(writer, (const uint8_t *)"\0\x10\0\0", 4, false, &err));
    assert_true(pcprof_writer_append(writer, (uint8_t *)body, FRAME_MAX_BYTES, true, &err));

    g_autoptr(GString) seen = g_string_new(NULL);
    lseek(fd, 0, SEEK_SET);
    assert_true(pcprof_read(fd, collect, seen, &err));
    assert_true(strcmp(seen->str, body) == 0);
}

TEST(changed_byte_is_reported_as_damage)
{
    struct saved saved = save_three_frames();
    saved.bytes[saved.size_after[0] - 1] ^= 1;
    struct error err;
    assert_new_text(read_back(saved.bytes, saved.size, &err), NULL);
    assert_int_equal(err.kind, ERROR_MALFORMED);
}

TEST(later_format_version_is_unsupported_not_malformed)
{
    struct saved saved = save_three_frames();
    saved.bytes[HEADER_BYTES - 1] = 2;
    struct error err;
    assert_new_text(read_back(saved.bytes, saved.size, &err), NULL);
    assert_int_equal(err.kind, ERROR_UNSUPPORTED);
}

static void add_random_frame(GRand *random, GByteArray *frames, GString *bodies)
{
    uint32_t size = (uint32_t)g_rand_int_range(random, 0, 1 << g_rand_int_range(random, 1, 19));
    int variety = g_rand_int_range(random, 1, 257);
    for (uint32_t i = 0; i < size; i++)
        g_string_append_c(bodies, (char)g_rand_int_range(random, 0, variety));
    g_byte_array_append(frames, (uint8_t *)&(uint32_t){GUINT32_TO_BE(size)}, sizeof size);
    g_byte_array_append(frames, (uint8_t *)bodies->str + bodies->len - size, size);
}

TEST(whatever_has_been_appended_can_be_read_at_once)
{
    for (uint32_t seed = 0; seed < 30; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GString) bodies = g_string_new(NULL);
        struct error err;
        OWNED_FD fd = file_of_text("");
        OWNED(pcprof_writer) writer = pcprof_writer_new(fd, &err);
        for (int left = g_rand_int_range(random, 1, 8); left-- > 0;) {
            g_autoptr(GByteArray) frames = g_byte_array_new();
            for (int n = g_rand_int_range(random, 0, 5); n > 0; n--)
                add_random_frame(random, frames, bodies);
            assert_true(pcprof_writer_append(writer, frames->data, frames->len, !left, &err));

            g_autoptr(GString) seen = g_string_new(NULL);
            lseek(fd, 0, SEEK_SET);
            assert_text(pcprof_read(fd, collect, seen, &err) ? NULL : err.cause, NULL);
            assert_true(g_string_equal(seen, bodies));
        }
    }
}
