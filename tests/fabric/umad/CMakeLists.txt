# It is given its libibumad when it runs, which may be rdma-core's.
add_executable(umad_calls calls.c kernel.c)
set_target_properties(umad_calls PROPERTIES SKIP_BUILD_RPATH ON ENABLE_EXPORTS ON)
target_link_libraries(umad_calls PRIVATE ibumad ${CMAKE_DL_LIBS})
