cmake_minimum_required(VERSION 3.18)
project(Verbena VERSION 0.1.0 LANGUAGES C)

set(VERBENA_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")
option(VERBENA_WERROR "Treat warnings as errors" OFF)
option(VERBENA_COVERAGE "Count the lines that the tests run, for tests/coverage" OFF)
option(VERBENA_TESTS "Build the tests and benchmarks" OFF)

set(CMAKE_INSTALL_DOCDIR share/doc/verbena CACHE STRING "Where the docs are installed")
include(GNUInstallDirs)
include(cmake/Verbena.cmake)

foreach(part common libibverbs librdmacm libibumad providers/soft providers/mapped providers/rxe
             providers/siw providers/hfi providers/mlx providers/efa providers/absent
             utils boot)
  add_subdirectory(${part})
endforeach()

add_subdirectory(man)

include(cmake/Static.cmake)
include(cmake/Install.cmake)

if(VERBENA_TESTS)
  foreach(part tests/lib tests/abi tests/unit tests/behaviour tests/cm tests/soft tests/tools
               tests/kernel tests/model tests/wire tests/debug tests/fabric tests/sockets
               tests/stress tests/valgrind tests/coverage tests/fuzz bench)
    add_subdirectory(${part})
  endforeach()
endif()
