# The engine and the RoCE transports, without the provider's sockets.
set(soft ${PROJECT_SOURCE_DIR}/providers/soft)
file(GLOB sources CONFIGURE_DEPENDS ${soft}/*.c ${soft}/roce/core/*.c)
add_executable(roce_simulation main.c rig.c network.c flow.c reliable.c unreliable.c refusals.c
                               forgery.c pace.c pair.c ${sources})
target_link_libraries(roce_simulation PRIVATE common ibverbs Threads::Threads ${CMAKE_DL_LIBS})
