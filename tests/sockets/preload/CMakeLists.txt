add_executable(sockets_corners corners.c)
target_link_libraries(sockets_corners PRIVATE Threads::Threads)
# For the _chk variants of the calls.
target_compile_options(sockets_corners PRIVATE -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
