# perftest, UCX and libfabric do not start without this library.
verbena_library(mlx5 SOVERSION 1 ABI_VERSION 1.27 REQUIRES libibverbs
  SOURCES direct/device.c direct/queues.c direct/rings.c refused.c)
target_link_libraries(mlx5 PRIVATE ibverbs)

add_subdirectory(common)
add_subdirectory(mlx4)
add_subdirectory(mlx5)
