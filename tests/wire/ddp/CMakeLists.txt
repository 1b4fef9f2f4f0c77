# The engine and the iWARP core, without the provider's sockets.
set(soft ${PROJECT_SOURCE_DIR}/providers/soft)
file(GLOB sources CONFIGURE_DEPENDS ${soft}/*.c ${soft}/iwarp/core/*.c)
add_library(ddp_rig STATIC rig.c ${sources} ${soft}/net/crc.c ${soft}/net/guard.c)
# The table of links, which names the sockets, is then dropped by the linker.
target_compile_options(ddp_rig PRIVATE -fdata-sections)
if(VERBENA_SANITIZE MATCHES address)
  # ASan's list of globals would keep it.
  set_source_files_properties(${soft}/provider.c PROPERTIES COMPILE_OPTIONS --param=asan-globals=0)
endif()
target_link_options(ddp_rig PUBLIC LINKER:--gc-sections)
target_link_libraries(ddp_rig PUBLIC common ibverbs Threads::Threads ${CMAKE_DL_LIBS})

foreach(name mistakes simulation)
  add_executable(ddp_${name} ${name}.c)
  target_link_libraries(ddp_${name} PRIVATE ddp_rig)
endforeach()
