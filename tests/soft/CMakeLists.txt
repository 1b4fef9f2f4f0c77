set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(soft_test
  process.c sentence.c
  limits.c footprint.c scale.c confinement.c liveness.c fabric.c daemon.c log.c damage.c groups.c
  allocators.c arming.c flags.c shareable.c shortcuts.c capabilities.c cursors.c mixtures.c xrc.c
  explained_calls.c explained_completions.c explained_features.c feature_lives.c halves.c)
target_link_libraries(soft_test PRIVATE behaviour_support)
# halves.c stands in for libc's syscall(), and liveness.c for its recvmsg().
set_target_properties(soft_test PROPERTIES ENABLE_EXPORTS ON)
