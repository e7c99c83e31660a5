/* Coroutines under another standard library, or without exceptions: ./dev test coroutines builds
 * this in each way. With IGNORE_RESULT defined it must draw a warning. */
#undef NDEBUG
#include <cassert>
#include <tickpool.hpp>

using namespace std::chrono_literals;

namespace {

/* Starts at once, and stays until its frame is destroyed. */
struct eager {
    struct promise_type {
        eager get_return_object() {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_never initial_suspend() {
            return {};
        }
        std::suspend_always final_suspend() noexcept {
            return {};
        }
        void return_void() {
        }
        void unhandled_exception() {
        }
    };
    std::coroutine_handle<> frame;
};

eager sleep_for_ever(const tickpool::service &timers, int &elapsed, int &stopped) {
    for (;;) {
#ifdef IGNORE_RESULT
        co_await timers.sleep_until(timers.now());
#endif
        const tickpool::sleep_result result = co_await timers.sleep_for(1s, {}, 7);
        (result == tickpool::sleep_result::elapsed ? elapsed : stopped)++;
    }
}

} // namespace

int main() { /* NOLINT(bugprone-exception-escape): an exception fails the test. */
    tick_config config{};
    config.driver = TICK_DRIVER_MANUAL;
    const tickpool::service timers(config);
    int elapsed = 0, stopped = 0;
    const eager loop = sleep_for_ever(timers, elapsed, stopped);
    timers.advance(5s);
    timers.stop();
    assert(elapsed == 5 && stopped == 3);
#ifdef __cpp_exceptions
    assert(loop.frame.done());
#else
    assert(!loop.frame.done());
#endif
    loop.frame.destroy();
}
