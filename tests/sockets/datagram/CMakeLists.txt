add_executable(rdatagram_test calls.c wire.c exchange.c)
target_link_libraries(rdatagram_test PRIVATE rpoll_support)
