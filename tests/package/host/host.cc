/* A C++ program that uses an installed tickpool. */
#include "checks.h"

#include <future>
#include <tickpool.hpp>

int main() try {
    // First, since a program that mixes two allocators may crash in any operator delete.
    if (!allocators_are_the_hosts())
        return 1;
    std::promise<void> fired;
    {
        const tickpool::service service;
        const auto timer = service.after(std::chrono::milliseconds(1), [&] { fired.set_value(); });
        fired.get_future().wait();
    }
    return 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
