# Compiler settings, and the kinds of target that the tree builds.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Providers live in this folder beside libibverbs.so.1.
set(VERBENA_PROVIDER_DIR verbena)

# Installed files find each other by relative paths, so that a prefix can move.
file(RELATIVE_PATH VERBENA_BIN_TO_LIB ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

add_compile_definitions(_GNU_SOURCE VERBENA_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -fno-semantic-interposition -fno-strict-aliasing)
# Symbol versions and the static libraries need objects that hold machine code.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
foreach(configuration ${CMAKE_BUILD_TYPE} ${CMAKE_CONFIGURATION_TYPES})
  string(TOUPPER ${configuration} configuration)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_${configuration} OFF)
  if("${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${configuration}}" MATCHES -flto)
    add_compile_options(-fno-lto)
  endif()
endforeach()
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})

if(VERBENA_WERROR)
  add_compile_options(-Werror)
endif()
if(VERBENA_SANITIZE)
  add_compile_options(-fsanitize=${VERBENA_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${VERBENA_SANITIZE})
endif()

find_package(Threads REQUIRED)

# Shared objects are never unloaded: Open MPI calls dlclose while a helper thread still runs.
function(verbena_shared_object target map)
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${map} LINKER:-z,nodelete LINKER:-z,defs)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${map})
endfunction()

# A search path that holds in the build tree too. One that CMake rewrites as it installs is padded
# with empty entries until then, and those mean the current directory.
function(verbena_fixed_rpath target path)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH ${path} BUILD_WITH_INSTALL_RPATH ON)
endfunction()

# verbena_library(NAME SOVERSION N ABI_VERSION X.Y [REQUIRES PC...] SOURCES FILE...)
# builds and installs libNAME.so.N with the exports in libNAME.map, libNAME.a and libNAME.pc.
function(verbena_library name)
  cmake_parse_arguments(arg "" "SOVERSION;ABI_VERSION" "REQUIRES;SOURCES" ${ARGN})
  set(map ${CMAKE_CURRENT_SOURCE_DIR}/lib${name}.map)
  add_library(${name} SHARED ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES SOVERSION ${arg_SOVERSION} VERBENA_MAP ${map}
    VERBENA_ABI_VERSION ${arg_ABI_VERSION} VERBENA_REQUIRES "${arg_REQUIRES}")
  verbena_shared_object(${name} ${map})
  if(arg_REQUIRES)
    verbena_fixed_rpath(${name} $ORIGIN)
  endif()
  install(TARGETS ${name} LIBRARY COMPONENT runtime NAMELINK_COMPONENT devel)
  set_property(GLOBAL APPEND PROPERTY VERBENA_LIBRARIES ${name})
endfunction()

# verbena_traced(TARGET EXCEPT_REGEX) gives the definition of each export that starts ibv_ or r the
# linker name vb_untraced_NAME, which leaves NAME for its wrapper: see libibverbs/trace/wrap.h.
function(verbena_traced target except)
  get_target_property(map ${target} VERBENA_MAP)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${map})
  file(READ ${map} text)
  string(REGEX MATCHALL "\t(_?ibv_|r)[a-z0-9_]+" names "${text}")
  list(TRANSFORM names STRIP)
  list(FILTER names EXCLUDE REGEX ${except})
  list(TRANSFORM names REPLACE ".+" "#pragma redefine_extname \\0 vb_untraced_\\0\n")
  list(JOIN names "" pragmas)
  set(header ${CMAKE_CURRENT_BINARY_DIR}/untraced.h)
  file(CONFIGURE OUTPUT ${header} CONTENT "${pragmas}")
  target_compile_options(${target} PRIVATE -include${header})
endfunction()

# verbena_provider_module(NAME FILE...) builds NAME.so, as the target NAME_provider.
function(verbena_provider_module name)
  add_library(${name}_provider MODULE ${ARGN})
  set_target_properties(${name}_provider PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} C_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/${VERBENA_PROVIDER_DIR})
  verbena_shared_object(${name}_provider ${PROJECT_SOURCE_DIR}/cmake/provider.map)
  target_link_libraries(${name}_provider PRIVATE ibverbs Threads::Threads)
endfunction()

# verbena_provider(NAME FILE... [COMPONENT NAME]) also installs it, and puts it in libibverbs.a.
function(verbena_provider name)
  cmake_parse_arguments(arg "" COMPONENT "" ${ARGN})
  if(NOT arg_COMPONENT)
    set(arg_COMPONENT runtime)
  endif()
  verbena_provider_module(${name} ${arg_UNPARSED_ARGUMENTS})
  verbena_fixed_rpath(${name}_provider $ORIGIN/..)
  install(TARGETS ${name}_provider COMPONENT ${arg_COMPONENT}
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/${VERBENA_PROVIDER_DIR})
  set_property(GLOBAL APPEND PROPERTY VERBENA_PROVIDERS ${name})
endfunction()

# verbena_program(NAME FILE...) builds and installs a program that is linked to our libraries.
function(verbena_program name)
  add_executable(${name} ${ARGN})
  if(VERBENA_BIN_TO_LIB STREQUAL ../lib)
    verbena_fixed_rpath(${name} $ORIGIN/../lib)
  else()
    set_target_properties(${name} PROPERTIES INSTALL_RPATH $ORIGIN/${VERBENA_BIN_TO_LIB})
  endif()
  install(TARGETS ${name} COMPONENT utils)
endfunction()
