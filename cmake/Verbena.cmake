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

add_compile_definitions(_GNU_SOURCE VERBENA_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -fno-semantic-interposition -fno-strict-aliasing)
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})

if(VERBENA_WERROR)
  add_compile_options(-Werror)
endif()
if(VERBENA_SANITIZE)
  add_compile_options(-fsanitize=${VERBENA_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${VERBENA_SANITIZE})
endif()

find_package(Threads REQUIRED)

# Shared objects are never unloaded: Open MPI calls dlclose while a helper thread still runs.
function(verbena_shared_object target map)
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${map} LINKER:-z,nodelete LINKER:-z,defs)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${map})
endfunction()

# verbena_library(NAME SOVERSION N ABI_VERSION X.Y [REQUIRES PC...] SOURCES FILE...)
# builds libNAME.so.N with the exports in libNAME.map, and libNAME.pc.
function(verbena_library name)
  cmake_parse_arguments(arg "" "SOVERSION;ABI_VERSION" "REQUIRES;SOURCES" ${ARGN})
  add_library(${name} SHARED ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES SOVERSION ${arg_SOVERSION})
  verbena_shared_object(${name} ${CMAKE_CURRENT_SOURCE_DIR}/lib${name}.map)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in
                 ${PROJECT_BINARY_DIR}/lib/pkgconfig/lib${name}.pc @ONLY)
endfunction()

# verbena_provider(NAME FILE...) builds the provider that the core finds as NAME.so.
function(verbena_provider name)
  add_library(${name}_provider MODULE ${ARGN})
  set_target_properties(${name}_provider PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} C_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/${VERBENA_PROVIDER_DIR})
  verbena_shared_object(${name}_provider ${PROJECT_SOURCE_DIR}/cmake/provider.map)
  target_link_libraries(${name}_provider PRIVATE ibverbs Threads::Threads)
endfunction()
