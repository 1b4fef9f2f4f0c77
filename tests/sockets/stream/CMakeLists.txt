add_executable(rstream_test
  closing.c connecting.c iomap.c options.c support.c transfer.c waiting.c wire.c)
target_link_libraries(rstream_test PRIVATE cm_support)
