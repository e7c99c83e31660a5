/* What the tests of tickpool.hpp share. */
#ifndef TESTS_CPP_SUPPORT_HPP
#define TESTS_CPP_SUPPORT_HPP

#include <atomic>
#include <criterion/criterion.h>
#include <tickpool.hpp>

#include "tests/cpp/allocations.hpp"

using namespace std::chrono_literals;

inline tick_config manual_clock() {
    tick_config config{};
    config.driver = TICK_DRIVER_MANUAL;
    return config;
}

/* The test's timeout ends a wait that never would. */
template <class Condition>
void await(Condition condition) {
    while (!condition())
        std::this_thread::sleep_for(100us);
}

/* A move-only capture that counts its destruction. */
struct count_destruction {
    void operator()(std::atomic<int> *count) const {
        ++*count;
    }
};
using witness = std::unique_ptr<std::atomic<int>, count_destruction>;

#ifdef __cpp_exceptions
/* The errno of the std::system_error that `function` throws, or 0. */
template <class Function>
int error_of(Function function) {
    try {
        (void)function();
        return 0;
    } catch (const std::system_error &error) {
        return error.code().value();
    }
}
#endif

#endif
