set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_library(bench_support STATIC pair.c rc.c)
target_link_libraries(bench_support PUBLIC tool ibverbs)

foreach(program busy_qp eventfd_pingpong shareable writev_pingpong)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE bench_support)
endforeach()

add_executable(mesh mesh.c mesh_cm.c)
target_link_libraries(mesh PRIVATE bench_support rdmacm)

add_executable(verb_cost verb_cost.c)
target_link_libraries(verb_cost PRIVATE ibverbs)
