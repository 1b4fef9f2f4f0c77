set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# tests/soft builds on this too.
add_library(behaviour_support STATIC
  support/batch.c support/device.c support/differences.c support/endpoint.c
  support/events.c support/hosts.c support/main.c support/manager.c support/memory.c
  support/paging.c support/traffic.c support/window.c support/work.c support/xrc.c)
target_link_libraries(behaviour_support PUBLIC ibverbs peer ${CMAKE_DL_LIBS})
add_dependencies(behaviour_support soft_provider rdmacm)

add_executable(behaviour_test
  attributes.c masks.c states.c posting.c registration.c
  transfer.c immediate.c inline.c scatter_gather.c signalling.c atomics.c datagram.c unreliable.c
  loopback.c srq.c cq.c channels.c async_events.c wrapping.c
  protection.c remapping.c rnr.c retry.c flush.c revocation.c
  progress.c order.c model.c threads.c fork.c peer_loss.c stopped_peer.c)
target_link_libraries(behaviour_test PRIVATE behaviour_support)

# What a device may lack, one feature to a file.
file(GLOB extensions CONFIGURE_DEPENDS extensions/*.c)
add_executable(extensions_test ${extensions})
target_link_libraries(extensions_test PRIVATE behaviour_support)

# Only the waits that are meant to run out are short, or a slow machine would change a verdict.
add_executable(planted_test planted.c)
target_link_libraries(planted_test PRIVATE peer)
add_executable(impatient_planted_test planted.c)
target_link_libraries(impatient_planted_test PRIVATE impatient_peer)
