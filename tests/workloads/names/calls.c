/* Calls an empty library function in a tight loop, or with -DLIBRARY is that library. */
void empty(void);

#ifdef LIBRARY
void empty(void)
{
}
#else
int main(void)
{
    for (;;)
        empty();
}
#endif
