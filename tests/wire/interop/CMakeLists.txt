add_library(wire_late_cm MODULE late_cm.c)
set_target_properties(wire_late_cm PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(wire_late_cm PRIVATE ${CMAKE_DL_LIBS})

add_executable(wire_interop_test loss.c opcodes.c)
target_link_libraries(wire_interop_test PRIVATE behaviour_support)
