/* Tests that are compiled without exceptions, as Criterion's macros cannot be. They use assert. */
#ifndef TESTS_CPP_RESTRICTED_HPP
#define TESTS_CPP_RESTRICTED_HPP

namespace restricted {
void fail_with_codes();
void use_a_service_that_could_not_be_made();
void fail_without_a_code();
} // namespace restricted

#endif
