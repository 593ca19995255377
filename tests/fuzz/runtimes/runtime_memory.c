/* runtime_memory.c: changes to the memory, stack and registers of a small JVM and a small V8, which
 * are walked between them. */
#include "fuzz.h"

#include "../../unit/runtimes/fake_jvm.h"
#include "../../unit/runtimes/fake_v8.h"
#include "base/cursor.h"

enum {
    MAX_WALKS = 8,
};

static void change(struct fake_process *p, struct cursor *c, uint8_t what)
{
    size_t place = cursor_u16(c);
    /* Most values are near an address that means something. */
    const uint64_t bases[] = {0, FAKE_START, FAKE_STACK, UINT64_MAX - UINT16_MAX};
    uint64_t value = (bases[what >> 2 & 3] + cursor_u16(c)) << (what & 0x10 ? 32 : 0);
    if (what % 4 == 0)
        p->registers.value[place % (REGISTER_PC + 1)] = value;
    else if (what % 4 == 1)
        p->stack[place % FAKE_STACK_WORDS] = value;
    else if (what % 4 == 2)
        fake_word(p, FAKE_START + place * sizeof value % FAKE_BYTES, value);
    else
        fake_put(p, FAKE_START + place % FAKE_BYTES, value, 1);
}

static void run(struct fake_process *p, struct cursor c)
{
    for (int n_walks = 0; c.left && !c.overrun && n_walks < MAX_WALKS;) {
        uint8_t what = cursor_u8(&c);
        change(p, &c, what);
        if (what & 0x80 || !c.left) {
            g_autofree char *frames = fake_walk(p);
            REQUIRE(*frames);
            n_walks++;
        }
    }
    fake_close(p);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fake_jvm jvm;
    struct fake_v8 v8;
    run(size % 2 ? fake_jvm_start(&jvm) : fake_v8_start(&v8), cursor_over(data, size));
    return 0;
}
