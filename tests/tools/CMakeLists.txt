foreach(preload bare_device fake_devices fake_events fake_features meddler own_xrc_files)
  add_library(${preload} MODULE ${preload}.c)
  set_target_properties(${preload} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${preload} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

add_executable(known_traffic known_traffic.c)
set_target_properties(known_traffic PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(known_traffic PRIVATE behaviour_support)

# It passes bad pointers on purpose, and must call each function by the name that it is given.
add_executable(ways_in ways_in.c)
set_target_properties(ways_in PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(ways_in PRIVATE -O0 -U_FORTIFY_SOURCE -fno-sanitize=all)
target_link_options(ways_in PRIVATE -fno-sanitize=all)
target_link_libraries(ways_in PRIVATE ${CMAKE_DL_LIBS})

add_executable(read_sysfs read_sysfs.c)
set_target_properties(read_sysfs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(read_sysfs PRIVATE ibverbs)
