/* The controls of the operator new in allocations.cc. */
#ifndef TESTS_CPP_ALLOCATIONS_HPP
#define TESTS_CPP_ALLOCATIONS_HPP

#include <atomic>

extern std::atomic<long> allocations, deallocations;
extern std::atomic<bool> out_of_memory;

#endif
