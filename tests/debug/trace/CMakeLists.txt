add_executable(debug_traced traced.c)
target_link_libraries(debug_traced PRIVATE rdmacm Threads::Threads ${CMAKE_DL_LIBS})
