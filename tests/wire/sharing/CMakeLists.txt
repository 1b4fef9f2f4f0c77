add_executable(roce_datagrams datagrams.c)
target_link_libraries(roce_datagrams PRIVATE ibverbs)

add_library(roce_poor_sockets MODULE poor_sockets.c)
set_target_properties(roce_poor_sockets PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
