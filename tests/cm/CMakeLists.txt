set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(cm_support STATIC ../behaviour/support/hosts.c main.c support.c)
target_link_libraries(cm_support PUBLIC rdmacm peer)

add_executable(cm_test
  binding.c connecting.c own_qp.c disconnecting.c deaths.c datagrams.c synchronous.c channels.c
  resources.c misuse.c hints.c names.c threads.c scale.c multicast.c gids.c xrc.c)
target_link_libraries(cm_test PRIVATE cm_support)

# These need the kernel's devices: tests/kernel/cases/cm.py runs them.
add_executable(cm_kernel_test
  kernel/explaining.c kernel/iwarp.c kernel/mixed.c kernel/plugging.c kernel/process.c
  kernel/roce.c kernel/system.c)
target_link_libraries(cm_kernel_test PRIVATE cm_support)

add_executable(cm_infiniband_test fake/infiniband.c fake/kernel.c fake/verbs.c)
target_link_libraries(cm_infiniband_test PRIVATE cm_support)

add_executable(cm_backends_test backends.c)
target_link_libraries(cm_backends_test PRIVATE cm_support ${CMAKE_DL_LIBS})

add_executable(cm_starved_test starved.c)
target_link_libraries(cm_starved_test PRIVATE cm_support)

file(GLOB manager CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/providers/soft/local/cm/*.c)
add_executable(cm_protocol_test protocol.c ${manager})
target_link_libraries(cm_protocol_test PRIVATE cm_support)
