// fiber.cpp: spins on a fiber of Boost.Context, once it has printed a line.
#include <boost/context/fiber.hpp>
#include <cstdio>

#include "chain.h"

static volatile bool running = true;

FRAME static void hot()
{
    while (running)
        work(100000);
}

FRAME static void in_fiber()
{
    hot();
    STAY();
}

int main()
{
    std::puts("");
    std::fflush(stdout);
    boost::context::fiber([](boost::context::fiber &&caller) {
        in_fiber();
        return std::move(caller);
    }).resume();
}
