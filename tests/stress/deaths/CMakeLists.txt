add_executable(stress_deaths
  arena.c by_hand.c census.c conductor.c connection.c flow.c fuse.c group.c main.c member.c
  parting.c party.c plan.c request.c residents.c stream.c ../../behaviour/support/hosts.c)
target_link_libraries(stress_deaths PRIVATE rdmacm ibverbs peer ${CMAKE_DL_LIBS})
# The provider's calls of syscall() must reach fuse.c.
set_target_properties(stress_deaths PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(stress_deaths soft_provider)
