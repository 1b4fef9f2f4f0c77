# The static libraries, made of the objects that were compiled for the shared ones.
#
# Each library and provider is first linked into one object whose inner names are local, as they are
# in its shared object. So they clash neither with each other nor with a program's.

set(static_dir ${PROJECT_BINARY_DIR}/static)
file(MAKE_DIRECTORY ${static_dir})

# Appends to the caller's `archives` the helper libraries that a target is linked to, and to its
# `system_libraries` what a program must then be linked to.
function(verbena_collect_links target)
  get_property(links TARGET ${target} PROPERTY LINK_LIBRARIES)
  list(FILTER links EXCLUDE REGEX "^::@") # CMake's marks around a call from another directory
  foreach(link ${links})
    if(link STREQUAL Threads::Threads)
      list(APPEND system_libraries -pthread)
    elseif(TARGET ${link})
      get_target_property(type ${link} TYPE)
      if(type STREQUAL STATIC_LIBRARY)
        list(APPEND archives $<TARGET_FILE:${link}>)
        verbena_collect_links(${link})
      elseif(NOT link IN_LIST libraries)
        message(FATAL_ERROR "${target}: link to a system library by its name, not as ${link}")
      endif()
    elseif(NOT link MATCHES "^[A-Za-z0-9_][A-Za-z0-9_.+-]*$")
      message(FATAL_ERROR "${target}: link to a system library by its name, not as ${link}")
    elseif(NOT link STREQUAL CMAKE_DL_LIBS)
      list(APPEND system_libraries -l${link})
    endif()
  endforeach()
  set(archives ${archives} PARENT_SCOPE)
  set(system_libraries ${system_libraries} PARENT_SCOPE)
endfunction()

# verbena_seal(OUTPUT TARGET MAP [RENAME OLD=NEW] [WITH OBJECT...] [DEPENDS ...]) links a target's
# objects and helper libraries into one, in which only the map's names are global.
function(verbena_seal output target map)
  cmake_parse_arguments(arg "" RENAME "WITH;DEPENDS" ${ARGN})
  set(archives)
  verbena_collect_links(${target})
  set(system_libraries ${system_libraries} PARENT_SCOPE)

  set(objects $<TARGET_OBJECTS:${target}>)
  get_target_property(shared_only ${target} VERBENA_SHARED_ONLY)
  if(shared_only)
    set(objects $<FILTER:${objects},EXCLUDE,${shared_only}>)
  endif()
  separate_arguments(flags UNIX_COMMAND "${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS}")
  list(FILTER flags INCLUDE REGEX "^(-m|--target=|[^-]*cc$)")
  set(script ${PROJECT_SOURCE_DIR}/cmake/seal.sh)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_C_COMPILER} ${flags} -r -nostdlib -Wl,--force-group-allocation,--build-id=none
            -o ${output}.open "${objects}" ${arg_WITH} -Wl,--start-group ${archives} -Wl,--end-group
    COMMAND sh ${script} ${CMAKE_NM} ${CMAKE_OBJCOPY} ${output}.open ${output} ${map}
            ${PROJECT_SOURCE_DIR}/libibverbs/libibverbs.map ${arg_RENAME}
    COMMAND ${CMAKE_COMMAND} -E rm ${output}.open
    DEPENDS ${target} ${script} ${arg_WITH} ${arg_DEPENDS}
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# Makes libNAME.a, and leaves what it needs of the system in NAME's VERBENA_STATIC_NEEDS.
function(verbena_archive name)
  set(system_libraries)
  set(parts)
  if(name STREQUAL ibverbs)
    get_property(providers GLOBAL PROPERTY VERBENA_PROVIDERS)
    list(SORT providers)
    foreach(provider ${providers})
      verbena_seal(${static_dir}/${provider}.o ${provider}_provider
                   ${PROJECT_SOURCE_DIR}/cmake/provider.map
                   RENAME vb_provider=vb_provider_${provider})
      list(APPEND parts ${static_dir}/${provider}.o)
      string(APPEND built_in "PROVIDER(${provider})")
    endforeach()
    target_compile_definitions(ibverbs_static_parts PRIVATE "VB_BUILT_IN=${built_in}")
    verbena_collect_links(ibverbs_static_parts)
    set(parts WITH ${parts} $<TARGET_OBJECTS:ibverbs_static_parts> DEPENDS ibverbs_static_parts)
  endif()

  set(object ${static_dir}/lib${name}.o)
  set(archive ${PROJECT_BINARY_DIR}/lib/lib${name}.a)
  get_target_property(map ${name} VERBENA_MAP)
  verbena_seal(${object} ${name} ${map} ${parts})
  add_custom_command(OUTPUT ${archive} COMMAND ${CMAKE_AR} rcsD ${archive} ${object}
                     DEPENDS ${object} VERBATIM)
  add_custom_target(${name}_static ALL DEPENDS ${archive})
  install(FILES ${archive} TYPE LIB COMPONENT devel)

  list(REMOVE_DUPLICATES system_libraries)
  set_target_properties(${name} PROPERTIES VERBENA_STATIC_NEEDS "${system_libraries}")
endfunction()

get_property(libraries GLOBAL PROPERTY VERBENA_LIBRARIES)
foreach(name ${libraries})
  verbena_archive(${name})
endforeach()
