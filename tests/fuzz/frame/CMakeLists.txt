# A project of its own, since libFuzzer needs clang. tests/fuzz/run configures and builds it.
cmake_minimum_required(VERSION 3.18)
project(VerbenaFuzz LANGUAGES C)

set(VERBENA_BUILD "" CACHE PATH "The ordinary build, whose libraries the targets may call")
get_filename_component(root ../../.. ABSOLUTE)

set(CMAKE_C_STANDARD 11)
add_compile_definitions(_GNU_SOURCE VERBENA_VERSION="fuzz")
add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer -fno-strict-aliasing -Wall
                    -Werror=implicit-function-declaration -ffunction-sections
                    -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined LINKER:--gc-sections)
include_directories(${root}/include ${root})

add_library(frame OBJECT fuzz.c)
add_executable(planted planted.c)
target_link_libraries(planted PRIVATE frame)

# Each file is compiled once, however many targets name it.
function(objects_of list result)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${list})
  file(STRINGS ${list} patterns REGEX "^[^#]")
  list(TRANSFORM patterns PREPEND ${root}/)
  file(GLOB sources RELATIVE ${root} CONFIGURE_DEPENDS ${patterns})
  foreach(source ${sources})
    string(MAKE_C_IDENTIFIER ${source} name)
    if(NOT TARGET ${name})
      add_library(${name} OBJECT ${root}/${source})
    endif()
    list(APPEND objects $<TARGET_OBJECTS:${name}>)
  endforeach()
  set(${result} ${objects} PARENT_SCOPE)
endfunction()

file(GLOB lists CONFIGURE_DEPENDS ${root}/tests/fuzz/*.sources)
foreach(list ${lists})
  get_filename_component(name ${list} NAME_WE)
  objects_of(${list} parts)
  # From an archive, a target takes only the files that it calls, and may stand in for others.
  add_library(${name}_parts STATIC ${parts})
  set_target_properties(${name}_parts PROPERTIES LINKER_LANGUAGE C)
  add_executable(fuzz_${name} ${root}/tests/fuzz/${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE frame ${name}_parts
                        ${VERBENA_BUILD}/common/libcommon.a ${VERBENA_BUILD}/lib/libibverbs.so isal)
endforeach()
