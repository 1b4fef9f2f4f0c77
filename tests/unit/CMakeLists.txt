# The tests run on a copy of the library in a folder of its own, where the fake is the only
# provider. So the product's folder never holds it.
set(private_lib ${CMAKE_CURRENT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_custom_command(OUTPUT ${private_lib}/libibverbs.so.1
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:ibverbs> ${private_lib}/libibverbs.so.1
  DEPENDS ibverbs)

verbena_provider_module(fake fake_provider.c)
verbena_provider_module(stale stale_provider.c)
set_target_properties(fake_provider PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${private_lib}/${VERBENA_PROVIDER_DIR})
set_target_properties(stale_provider PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# It has no search path: `run` says where the library is.
add_executable(unit_list_devices list_devices.c)
target_link_libraries(unit_list_devices PRIVATE ibverbs)
set_target_properties(unit_list_devices PROPERTIES SKIP_BUILD_RPATH ON)

add_library(unit_fixture STATIC fixture.c)
target_link_libraries(unit_fixture PUBLIC ibverbs cmocka Threads::Threads ${CMAKE_DL_LIBS})

add_custom_target(unit ALL DEPENDS ${private_lib}/libibverbs.so.1)
add_dependencies(unit fake_provider stale_provider unit_list_devices)

foreach(subject address_space ah conventions device_list discovery events explain fork helpers mr
                qp_state query queues unsupported)
  set(program unit_${subject}_test)
  add_executable(${program} ${subject}_test.c)
  target_link_libraries(${program} PRIVATE unit_fixture)
  # The old tag, DT_RPATH, wins over LD_LIBRARY_PATH.
  target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(${program} PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/unit/lib")
  add_dependencies(unit ${program})
endforeach()

target_link_libraries(unit_address_space_test PRIVATE common)
target_link_options(unit_address_space_test PRIVATE LINKER:--wrap=syscall)

# Discovery is tested on another copy, which has a provider of kernel drivers too.
set(driver_lib ${CMAKE_CURRENT_BINARY_DIR}/driver_lib)
verbena_provider_module(drivers driver_provider.c)
set_target_properties(drivers_provider PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${driver_lib}/${VERBENA_PROVIDER_DIR})
add_custom_command(OUTPUT ${driver_lib}/libibverbs.so.1
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:fake_provider> ${driver_lib}/${VERBENA_PROVIDER_DIR}
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:ibverbs> ${driver_lib}/libibverbs.so.1
  DEPENDS ibverbs fake_provider drivers_provider)
target_sources(unit_discovery_test PRIVATE ${driver_lib}/libibverbs.so.1)
set_target_properties(unit_discovery_test PROPERTIES INSTALL_RPATH "$ORIGIN/unit/driver_lib")
