# The test copies the provider beside a copy of the library, so the product's folder never holds it.
verbena_provider_module(mirror provider.c)
set_target_properties(mirror_provider PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(kernel_mirror_test failures.c flows.c memory.c queues.c removal.c ../../soft/sentence.c)
target_link_libraries(kernel_mirror_test PRIVATE behaviour_support common)
