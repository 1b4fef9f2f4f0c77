# What the suites' own lists share.

# Each folder here that has programs builds them itself.
macro(verbena_test_folders)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endmacro()

file(GLOB sources CONFIGURE_DEPENDS peer/*.c)
add_library(peer STATIC ${sources})
target_link_libraries(peer PUBLIC cmocka Threads::Threads)

# For the tests of the frame itself, whose waits are meant to run out.
add_library(impatient_peer STATIC ${sources})
target_compile_definitions(impatient_peer PUBLIC PEER_WAIT_MS=200)
target_link_libraries(impatient_peer PUBLIC cmocka Threads::Threads)
