add_library(rpoll_support STATIC support.c)
target_link_libraries(rpoll_support PUBLIC rdmacm peer)

add_executable(rpoll_test states.c waiting.c select.c epoll.c threads.c)
target_link_libraries(rpoll_test PRIVATE rpoll_support)
