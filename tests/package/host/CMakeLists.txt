# A CMake project that uses an installed tickpool.
cmake_minimum_required(VERSION 3.16)
project(host C CXX)
set(CMAKE_CXX_STANDARD 17)
add_compile_definitions(_GNU_SOURCE)

find_package(tickpool 999 QUIET)
if(tickpool_FOUND)
  message(FATAL_ERROR "tickpool ${tickpool_VERSION} was accepted for version 999")
endif()
find_package(tickpool 0.1 REQUIRED)

foreach(library tickpool static)
  add_executable(host_c_${library} host.c checks.c)
  target_link_libraries(host_c_${library} tickpool::${library})
endforeach()
add_executable(host_cc_static host.cc checks.c)
target_link_libraries(host_cc_static tickpool::static)
