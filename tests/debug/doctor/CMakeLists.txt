add_library(sabotage MODULE sabotage.c)
set_target_properties(sabotage PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(sabotage PRIVATE -fno-builtin -U_FORTIFY_SOURCE -fno-sanitize=all)
target_link_options(sabotage PRIVATE -fno-sanitize=all)
