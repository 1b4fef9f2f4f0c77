add_executable(stress_scarcity
  main.c sweep.c trial.c shortage.c imports.c calls.c holdings.c
  ends.c objects.c connected.c datagrams.c cm.c rsockets.c sockets.c umad.c adapter.c
  ../../behaviour/support/hosts.c)
target_link_libraries(stress_scarcity PRIVATE rdmacm ibumad mlx5 peer ${CMAKE_DL_LIBS})
add_dependencies(stress_scarcity verbena-sockets adapter_model)
