add_executable(iwarp_actor actor.c)
target_link_libraries(iwarp_actor PRIVATE rdmacm)
