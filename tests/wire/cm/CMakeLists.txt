set(soft ${PROJECT_SOURCE_DIR}/providers/soft)
add_executable(cm_sim sim.c ${soft}/timer.c ${soft}/local/cm/index.c
  ${soft}/roce/cm/calls.c ${soft}/roce/cm/machine.c ${soft}/roce/cm/message.c
  ${soft}/roce/cm/probe.c ${soft}/roce/cm/receive.c)
target_link_libraries(cm_sim PRIVATE cmocka)

add_executable(cm_party party.c)
target_link_libraries(cm_party PRIVATE rdmacm)
