set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(memcheck_test definedness.c planted.c)
target_link_libraries(memcheck_test PRIVATE behaviour_support)
