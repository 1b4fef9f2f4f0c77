foreach(program datagrams limits)
  add_executable(roce_${program} ${program}.c)
  target_link_libraries(roce_${program} PRIVATE ibverbs)
endforeach()

add_library(roce_poor_sockets MODULE poor_sockets.c)
set_target_properties(roce_poor_sockets PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
