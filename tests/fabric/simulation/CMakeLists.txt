add_executable(subnet_sim faults.c main.c model.c rig.c shapes.c)
target_link_libraries(subnet_sim PRIVATE discovery cmocka)

add_library(strict_adapter MODULE adapter.c)
set_target_properties(strict_adapter PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(strict_adapter PRIVATE ${CMAKE_DL_LIBS})
