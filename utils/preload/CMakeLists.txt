add_library(verbena-files MODULE
  changes.c listing.c names.c open.c paths.c search.c status.c wrap.c)
foreach(name interface network_files soft_files soft_requests words)
  target_sources(verbena-files PRIVATE ${PROJECT_SOURCE_DIR}/common/${name}.c)
endforeach()
set_target_properties(verbena-files PROPERTIES C_VISIBILITY_PRESET hidden)
verbena_shared_object(verbena-files ${CMAKE_CURRENT_SOURCE_DIR}/files.map)
target_link_libraries(verbena-files PRIVATE ${CMAKE_DL_LIBS})

# It runs before a sanitizer is ready, and in signal handlers, where lazy binding needs much stack.
target_compile_options(verbena-files PRIVATE -fno-sanitize=all -fno-delete-null-pointer-checks)
target_link_options(verbena-files PRIVATE -fno-sanitize=all LINKER:-z,now)

# The directories of common/soft_files.c and common/network_files.c.
set(directories dev/infiniband sys/class/infiniband_verbs/soft0
                sys/class/infiniband/soft0/device/net/lo
                sys/class/infiniband/soft0/ports/1/gids sys/class/infiniband/soft0/ports/1/pkeys)
foreach(device roce0 roce1 roce2 roce3 iwarp0 iwarp1 iwarp2 iwarp3)
  list(APPEND directories network/sys/class/infiniband_verbs/soft${device})
  foreach(leaf device/net/.interface ports/1/gids ports/1/pkeys ports/1/gid_attrs/types
               ports/1/gid_attrs/ndevs)
    list(APPEND directories network/sys/class/infiniband/soft${device}/${leaf})
  endforeach()
endforeach()
foreach(directory ${directories})
  file(WRITE ${PROJECT_BINARY_DIR}/lib/${VERBENA_PROVIDER_DIR}/skeleton/${directory}/.keep
       "This file keeps its directory, which libverbena-files.so needs.\n")
endforeach()

install(TARGETS verbena-files DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT soft)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/${VERBENA_PROVIDER_DIR}/skeleton
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/${VERBENA_PROVIDER_DIR} COMPONENT soft)
