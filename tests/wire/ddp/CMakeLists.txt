set(soft ${PROJECT_SOURCE_DIR}/providers/soft)
file(GLOB sources CONFIGURE_DEPENDS ${soft}/iwarp/core/*.c)
add_library(ddp_rig STATIC rig.c ${sources} ${soft}/net/crc.c ${soft}/net/guard.c)
target_link_libraries(ddp_rig PUBLIC bare_engine)

foreach(name mistakes simulation)
  add_executable(ddp_${name} ${name}.c)
  target_link_libraries(ddp_${name} PRIVATE ddp_rig)
endforeach()
