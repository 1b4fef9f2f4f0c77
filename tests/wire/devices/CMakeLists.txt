add_executable(device_probe connection.c probe.c rules.c traffic.c)
target_link_libraries(device_probe PRIVATE ibverbs rdmacm Threads::Threads)

add_executable(guard_test guard.c ${PROJECT_SOURCE_DIR}/providers/soft/net/guard.c
               ${PROJECT_SOURCE_DIR}/providers/soft/buffers.c)
# Of buffers.c it needs one function, which needs nothing else.
target_compile_options(guard_test PRIVATE -ffunction-sections)
target_link_options(guard_test PRIVATE LINKER:--gc-sections)
target_link_libraries(guard_test PRIVATE common ibverbs)
