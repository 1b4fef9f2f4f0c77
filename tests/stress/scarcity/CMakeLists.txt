add_executable(stress_scarcity
  main.c sweep.c trial.c shortage.c imports.c calls.c holdings.c
  ends.c objects.c connected.c datagrams.c cm.c rsockets.c
  ../../behaviour/support/hosts.c)
target_link_libraries(stress_scarcity PRIVATE rdmacm peer ${CMAKE_DL_LIBS})
