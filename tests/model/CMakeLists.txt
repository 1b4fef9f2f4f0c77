set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX "/kernel/shim\\.c$")
add_executable(adapter_model ${sources})
add_dependencies(adapter_model adapter_shim)

# It is loaded into programs that have no sanitizer's runtime.
add_library(adapter_shim MODULE kernel/shim.c)
target_compile_options(adapter_shim PRIVATE -fno-sanitize=all)
target_link_options(adapter_shim PRIVATE -fno-sanitize=all)
target_link_libraries(adapter_shim PRIVATE ${CMAKE_DL_LIBS})

# model_test(NAME [LIBRARY...]) makes NAME_test, a program to run on a model, from NAME.c.
function(model_test name)
  add_executable(${name}_test ${name}.c)
  target_link_libraries(${name}_test PRIVATE behaviour_support ${ARGN})
  add_dependencies(${name}_test hfi_provider mlx4_provider mlx5_provider)
endfunction()

add_library(stream STATIC stream.c stream_check.c stream_draw.c stream_post.c)
target_link_libraries(stream PUBLIC behaviour_support)

foreach(name alike counters hfi mlx4 raw roce)
  model_test(${name})
endforeach()
foreach(name fast_path streams)
  model_test(${name} stream)
endforeach()
foreach(name dc direct direct_ours direct_raw)
  model_test(${name} mlx5)
endforeach()

# It answers a provider's ibv_resolve_eth_l2_from_gid() itself.
set_target_properties(mlx4_test PROPERTIES ENABLE_EXPORTS ON)
