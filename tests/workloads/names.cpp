// Spends its time in C++ functions whose names are easy to cut short or to confuse.
#include "spin.h"

namespace shop
{
template <typename T> struct Cart {
    FRAME void operator()(T)
    {
        spin(100000);
    }
};

FRAME void total(int)
{
    spin(100000);
}

FRAME void total(double)
{
    spin(100000);
}
} // namespace shop

namespace
{
FRAME void hidden()
{
    spin(100000);
}
} // namespace

int main()
{
    for (;;) {
        shop::Cart<long>()(1);
        shop::total(1);
        shop::total(1.0);
        hidden();
    }
}
