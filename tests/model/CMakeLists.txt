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

add_executable(hfi_test hfi.c)
target_link_libraries(hfi_test PRIVATE behaviour_support)
add_dependencies(hfi_test hfi_provider)

add_library(stream STATIC stream.c stream_check.c stream_draw.c stream_post.c)
target_link_libraries(stream PUBLIC behaviour_support)
add_dependencies(stream hfi_provider mlx4_provider mlx5_provider)
foreach(name counters fast_path streams)
  add_executable(${name}_test ${name}.c)
  target_link_libraries(${name}_test PRIVATE stream)
endforeach()

add_executable(dc_test dc.c)
target_link_libraries(dc_test PRIVATE behaviour_support mlx5)
add_dependencies(dc_test mlx5_provider)

add_executable(roce_test roce.c)
target_link_libraries(roce_test PRIVATE behaviour_support)
add_dependencies(roce_test mlx5_provider mlx4_provider)

add_executable(raw_test raw.c)
target_link_libraries(raw_test PRIVATE behaviour_support)
add_dependencies(raw_test mlx5_provider)

# It answers a provider's ibv_resolve_eth_l2_from_gid() itself.
add_executable(mlx4_test mlx4.c)
set_target_properties(mlx4_test PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(mlx4_test PRIVATE behaviour_support)
add_dependencies(mlx4_test mlx4_provider)

foreach(name direct direct_ours direct_raw)
  add_executable(${name}_test ${name}.c)
  target_link_libraries(${name}_test PRIVATE behaviour_support mlx5)
  add_dependencies(${name}_test mlx5_provider)
endforeach()
