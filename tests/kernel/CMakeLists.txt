set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Each NAME_test.c is a cmocka program that a module in cases/ runs in the guest.
file(GLOB sources CONFIGURE_DEPENDS *_test.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(kernel_${name} ${source})
  target_link_libraries(kernel_${name} PRIVATE ibverbs rdmacm cmocka)
endforeach()

add_executable(old_kernel old_kernel.c)

add_executable(mad_exchange mad_exchange.c)
target_link_libraries(mad_exchange PRIVATE ibumad cmocka)

foreach(program describe_devices resolve_mac)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE ibverbs)
endforeach()

add_subdirectory(mirror)
add_subdirectory(verbs)

add_library(own_route MODULE own_route.c)
set_target_properties(own_route PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(own_route PRIVATE ${CMAKE_DL_LIBS})
