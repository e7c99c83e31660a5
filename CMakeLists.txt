# tickpool::tickpool, for add_subdirectory and FetchContent. The project's own build is Bazel.
# It is built from the amalgamation, in which only the API's names are global.
cmake_minimum_required(VERSION 3.16)
project(tickpool LANGUAGES C)
find_package(Threads REQUIRED)
option(TICKPOOL_PORTABLE "On Linux, use the platform of macOS and the BSDs" OFF)

file(GLOB_RECURSE inputs CONFIGURE_DEPENDS
  executor/*.[ch] platform/*.[ch] timer/*.[ch] tools/install/amalgamate.*)
add_custom_command(
  OUTPUT "${PROJECT_BINARY_DIR}/amalgamation/tickpool.c"
  COMMAND sh tools/install/amalgamate.sh "${PROJECT_BINARY_DIR}/amalgamation"
  DEPENDS ${inputs} include/tickpool.h
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  VERBATIM)

add_library(tickpool "${PROJECT_BINARY_DIR}/amalgamation/tickpool.c")
add_library(tickpool::tickpool ALIAS tickpool)
set_target_properties(tickpool PROPERTIES C_STANDARD 11 POSITION_INDEPENDENT_CODE ON SOVERSION 0)
target_compile_definitions(tickpool PRIVATE "$<$<BOOL:${TICKPOOL_PORTABLE}>:TICKPOOL_PORTABLE>")
target_include_directories(tickpool PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(tickpool PUBLIC Threads::Threads
  PRIVATE "$<$<PLATFORM_ID:Windows>:synchronization;ntdll>")

# tickpool::posix needs glibc, so it is built only for a target that links it, or on request.
file(GLOB posix_sources CONFIGURE_DEPENDS posix/*.c)
add_library(tickpool-posix SHARED EXCLUDE_FROM_ALL ${posix_sources})
add_library(tickpool::posix ALIAS tickpool-posix)
set_target_properties(tickpool-posix PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
target_compile_definitions(tickpool-posix PRIVATE _GNU_SOURCE)
target_include_directories(tickpool-posix PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(tickpool-posix PRIVATE tickpool dl -Wl,--no-as-needed rt)
target_link_options(tickpool-posix PRIVATE "LINKER:-z,nodelete,-z,now"
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/posix/exports.map")

# A project that vendors tickpool gets nothing of it in its own install.
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  include(GNUInstallDirs)
  install(TARGETS tickpool)
  install(FILES include/tickpool.h include/tickpool.hpp TYPE INCLUDE)
  install(DIRECTORY man/man3 man/man7 TYPE MAN)
endif()
