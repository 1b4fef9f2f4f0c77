set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

foreach(preload bare_device fake_devices fake_events fake_features meddler no_memory_for_text
                own_xrc_files)
  add_library(${preload} MODULE ${preload}.c)
  set_target_properties(${preload} PROPERTIES PREFIX "")
  target_link_libraries(${preload} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

add_executable(known_traffic known_traffic.c)
target_link_libraries(known_traffic PRIVATE behaviour_support)

# It passes bad pointers on purpose, and must call each function by the name that it is given.
add_executable(ways_in ways_in.c)
target_compile_options(ways_in PRIVATE -O0 -U_FORTIFY_SOURCE)
target_link_libraries(ways_in PRIVATE ${CMAKE_DL_LIBS})

foreach(target no_memory_for_text ways_in)
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
endforeach()

add_executable(read_sysfs read_sysfs.c)
target_link_libraries(read_sysfs PRIVATE ibverbs)
