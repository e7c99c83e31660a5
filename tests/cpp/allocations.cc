/* Replaces operator new for the tests of tickpool.hpp, to count its calls and to make them fail. */
#include <cstdlib>
#include <new>

#include "tests/cpp/allocations.hpp"

std::atomic<long> allocations{0}, deallocations{0};
std::atomic<bool> out_of_memory{false};

void *operator new(std::size_t size, const std::nothrow_t & /*tag*/) noexcept {
    allocations++;
    return out_of_memory ? nullptr : std::malloc(size);
}

void *operator new(std::size_t size) {
    void *memory = operator new(size, std::nothrow);
    return memory != nullptr ? memory : throw std::bad_alloc();
}

void operator delete(void *memory) noexcept {
    deallocations++;
    std::free(memory);
}

void operator delete(void *memory, std::size_t /*size*/) noexcept {
    operator delete(memory);
}
