file(GLOB sources CONFIGURE_DEPENDS *.c ${PROJECT_SOURCE_DIR}/providers/soft/roce/core/*.c)
add_executable(roce_simulation ${sources})
target_link_libraries(roce_simulation PRIVATE bare_engine)
