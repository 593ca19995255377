// Spends its time in C++ functions whose names have parentheses before their ends.
#include <functional>

#include "../spin.h"

enum class Colour {
    red,
    green
};

template <Colour colour> void paint()
{
    spin(100000);
}

int main()
{
    const std::function<void(int)> first = [](int) { spin(100000); };
    const std::function<void(int)> second = [](int) { spin(100001); };
    for (;;) {
        first(1);
        second(2);
        paint<Colour::red>();
        paint<Colour::green>();
    }
}
