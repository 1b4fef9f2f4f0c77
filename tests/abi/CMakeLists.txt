set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
# cmocka passes every test a state.
add_compile_options(-Wno-unused-parameter)

# These link to no library of ours: spies stand in for it.
add_library(abi_fake STATIC fake.c fake_exports.c)
target_link_libraries(abi_fake PUBLIC cmocka Threads::Threads)
foreach(part table direct choice cm values mlx5)
  add_executable(abi_inline_${part} inline_${part}.c)
  target_link_libraries(abi_inline_${part} PRIVATE abi_fake)
endforeach()

add_executable(abi_inline_umad inline_umad.c)
target_link_libraries(abi_inline_umad PRIVATE ibumad cmocka)

add_executable(abi_refusals refusals.c)
target_link_libraries(abi_refusals PRIVATE ibverbs cmocka ${CMAKE_DL_LIBS})
add_dependencies(abi_refusals mlx5 efa)
