/* A C++ program that uses an installed tickpool. */
#include "checks.h"

#include <future>
#include <tickpool.hpp>

int main() try {
    std::promise<void> fired;
    {
        const tickpool::service service;
        const auto timer = service.after(std::chrono::milliseconds(1), [&] { fired.set_value(); });
        fired.get_future().wait();
    }
    return allocators_are_the_hosts() ? 0 : 1;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
