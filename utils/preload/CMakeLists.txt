add_library(verbena-files MODULE
  changes.c listing.c names.c open.c paths.c search.c status.c wrap.c
  ${PROJECT_SOURCE_DIR}/common/soft_files.c)
set_target_properties(verbena-files PROPERTIES C_VISIBILITY_PRESET hidden)
verbena_shared_object(verbena-files ${CMAKE_CURRENT_SOURCE_DIR}/files.map)
target_link_libraries(verbena-files PRIVATE ${CMAKE_DL_LIBS})

# It runs before a sanitizer is ready, and in signal handlers, where lazy binding needs much stack.
target_compile_options(verbena-files PRIVATE -fno-sanitize=all -fno-delete-null-pointer-checks)
target_link_options(verbena-files PRIVATE -fno-sanitize=all LINKER:-z,now)

# The directories of common/soft_files.c.
foreach(directory dev/infiniband sys/class/infiniband_verbs/soft0
                  sys/class/infiniband/soft0/device/net/lo
                  sys/class/infiniband/soft0/ports/1/gids sys/class/infiniband/soft0/ports/1/pkeys)
  file(WRITE ${PROJECT_BINARY_DIR}/lib/${VERBENA_PROVIDER_DIR}/skeleton/${directory}/.keep
       "This file keeps its directory, which libverbena-files.so needs.\n")
endforeach()

install(TARGETS verbena-files DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT soft)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/${VERBENA_PROVIDER_DIR}/skeleton
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/${VERBENA_PROVIDER_DIR} COMPONENT soft)
