add_library(verbena-sockets MODULE
  address.c connection.c guard.c handover.c kernel.c library.c meeting.c member.c message.c
  scratch.c service.c table.c transfer.c wait.c waker.c wrap_descriptor.c wrap_environment.c
  wrap_epoll.c wrap_io.c wrap_poll.c wrap_process.c wrap_socket.c wrap_syscall.c
  ../preload/wrap.c ${PROJECT_SOURCE_DIR}/common/words.c)
set_target_properties(verbena-sockets PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(verbena-sockets PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
verbena_fixed_rpath(verbena-sockets $ORIGIN)
add_dependencies(verbena-sockets rdmacm)

# It runs before a sanitizer is ready, and in signal handlers, where lazy binding needs much stack.
target_compile_options(verbena-sockets PRIVATE
  -fno-sanitize=all -fno-delete-null-pointer-checks -ftls-model=initial-exec)
target_link_options(verbena-sockets PRIVATE
  -fno-sanitize=all LINKER:-z,now LINKER:-z,nodelete LINKER:-z,defs)

install(TARGETS verbena-sockets DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime)
