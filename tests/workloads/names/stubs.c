/* A library that calls others through each kind of PLT stub. It needs no headers and no libc, so
 * that any compiler can build it for any machine. */
void first(void);
void second(void);
void with_address_taken(void);
void keep(void (*function)(void));
void call_all(void);

void call_all(void)
{
    first();
    second();
    with_address_taken();
    keep(with_address_taken);
    __asm__ volatile("");
}
