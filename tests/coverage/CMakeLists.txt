add_library(coverage_counters OBJECT counters.c)
if(NOT VERBENA_COVERAGE)
  return()
endif()

set(script ${CMAKE_CURRENT_SOURCE_DIR}/counters.ld)
foreach(target ibverbs rdmacm soft_provider)
  target_compile_options(${target} PRIVATE --coverage -fprofile-update=atomic -fdata-sections -O0 -g0)
  target_link_options(${target} PRIVATE $<TARGET_OBJECTS:coverage_counters> --coverage
                      LINKER:--wrap=__gcov_exit LINKER:-T,${script})
  add_dependencies(${target} coverage_counters)
endforeach()
