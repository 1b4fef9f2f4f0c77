add_library(tool STATIC tool/json.c tool/memory.c tool/options.c tool/tool.c)
target_link_libraries(tool PUBLIC common)

file(RELATIVE_PATH bin_to_man ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_MANDIR})
add_executable(verbena
  verbena/calls.c verbena/environment.c verbena/faults.c verbena/libraries.c verbena/main.c
  verbena/probe.c verbena/run.c verbena/run_options.c verbena/sysfs.c verbena/trial.c
  verbena/variables.c verbena/verdict.c)
foreach(name measures report report_json report_prometheus report_text status survey
             survey_kernel survey_network survey_owners survey_soft)
  target_sources(verbena PRIVATE verbena/status/${name}.c)
endforeach()
foreach(name cells frame sample screen table terminal top)
  target_sources(verbena PRIVATE verbena/top/${name}.c)
endforeach()
# The library exports none of its netlink code, so the same sources are linked in here.
foreach(name log names sentence uverbs/admin uverbs/libnl uverbs/netlink uverbs/resources)
  target_sources(verbena PRIVATE ${PROJECT_SOURCE_DIR}/libibverbs/${name}.c)
endforeach()
find_package(PkgConfig REQUIRED)
pkg_check_modules(libnl REQUIRED libnl-3.0 libnl-route-3.0)
target_include_directories(verbena SYSTEM PRIVATE ${libnl_INCLUDE_DIRS})
target_compile_definitions(verbena PRIVATE VB_PROVIDER_DIR="${VERBENA_PROVIDER_DIR}"
  VERBENA_BIN_TO_LIB="${VERBENA_BIN_TO_LIB}" VERBENA_BIN_TO_MAN="${bin_to_man}")
target_link_libraries(verbena PRIVATE common tool ${CMAKE_DL_LIBS})
install(TARGETS verbena COMPONENT utils)
install(FILES completion/verbena.bash RENAME verbena COMPONENT utils
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

add_subdirectory(verbena/adapters)
add_subdirectory(verbena/doctor)
add_subdirectory(verbena/fabric)
add_subdirectory(preload)
add_subdirectory(sockets)
add_dependencies(verbena verbena-files verbena-sockets)

add_library(verbs_tool STATIC tool/device.c tool/verbs.c tool/wait.c)
target_link_libraries(verbs_tool PUBLIC tool ibverbs)

foreach(name ibv_asyncwatch ibv_devices)
  verbena_program(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE verbs_tool)
endforeach()

verbena_program(ibv_devinfo devinfo/device.c devinfo/main.c devinfo/names.c devinfo/port.c)
target_link_libraries(ibv_devinfo PRIVATE verbs_tool)

add_library(pingpong STATIC
  pingpong/buffer.c pingpong/endpoint.c pingpong/lane.c pingpong/meeting.c pingpong/options.c
  pingpong/pair.c pingpong/pingpong.c pingpong/rally.c pingpong/support.c)
target_link_libraries(pingpong PUBLIC verbs_tool)
foreach(variant rc uc ud srq xsrq)
  verbena_program(ibv_${variant}_pingpong pingpong/${variant}.c)
  target_link_libraries(ibv_${variant}_pingpong PRIVATE pingpong)
endforeach()

add_library(cm_tool STATIC cm/cm.c cm/resources.c)
target_link_libraries(cm_tool PUBLIC verbs_tool rdmacm)

verbena_program(rping
  rping/client.c rping/connection.c rping/ids.c rping/main.c rping/options.c rping/queues.c
  rping/server.c)
target_link_libraries(rping PRIVATE cm_tool Threads::Threads)

add_library(session STATIC session/connect.c session/link.c session/session.c session/transfer.c)
target_link_libraries(session PUBLIC cm_tool)
foreach(name ucmatose udaddy mckey)
  verbena_program(${name} session/${name}.c)
  target_link_libraries(${name} PRIVATE session)
endforeach()

add_library(hello STATIC hello/hello.c)
target_link_libraries(hello PUBLIC cm_tool)
foreach(role client server)
  verbena_program(rdma_${role} hello/${role}.c)
  target_link_libraries(rdma_${role} PRIVATE hello)
endforeach()

add_library(socket_tool STATIC cm/socket.c)
target_link_libraries(socket_tool PUBLIC cm_tool)

verbena_program(rstream rstream/exchange.c rstream/main.c rstream/options.c rstream/trial.c)
target_link_libraries(rstream PRIVATE socket_tool)

verbena_program(rcopy
  rcopy/client.c rcopy/destination.c rcopy/main.c rcopy/protocol.c rcopy/server.c)
target_link_libraries(rcopy PRIVATE socket_tool)
