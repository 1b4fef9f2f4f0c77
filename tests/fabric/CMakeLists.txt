verbena_test_folders()

add_library(no_memory_for_text MODULE no_memory_for_text.c)
set_target_properties(no_memory_for_text PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(no_memory_for_text PRIVATE -fno-sanitize=all)
target_link_options(no_memory_for_text PRIVATE -fno-sanitize=all)
