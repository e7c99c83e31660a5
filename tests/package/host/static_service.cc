// A DLL with a static service, whose destructors run after Windows has killed the other threads.
// tests/windows/dll_exit.c loads it.
#include <atomic>
#include <thread>
#include <tickpool.hpp>

namespace {

std::atomic<bool> is_running;

// The timer's destructor waits for the callback, and the service's for its threads.
struct statics {
    tickpool::service service;
    tickpool::timer blocked = service.after(std::chrono::milliseconds(1), [] {
        is_running = true;
        std::this_thread::sleep_for(std::chrono::hours(1));
    });
};

const statics at_load; // NOLINT(cert-err58-cpp): if it throws, the test fails.

} // namespace

extern "C" void await_callback() {
    while (!is_running) {
        std::this_thread::yield();
    }
}
