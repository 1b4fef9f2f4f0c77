# Vendors' libraries that only let programs load. rdma-core's own need its private interface, so on
# our libibverbs a program that is linked to one would not start, whatever its adapter. They have no
# header, and nothing new should be linked to them.
foreach(name hns ionic mana mlx4)
  add_library(absent_${name} SHARED ${name}.c)
  set_target_properties(absent_${name} PROPERTIES OUTPUT_NAME ${name} PREFIX lib SUFFIX .so.1)
  verbena_shared_object(absent_${name} ${CMAKE_CURRENT_SOURCE_DIR}/lib${name}.map)
  verbena_fixed_rpath(absent_${name} $ORIGIN)
  target_link_libraries(absent_${name} PRIVATE ibverbs)
  install(TARGETS absent_${name} LIBRARY COMPONENT runtime)
endforeach()
