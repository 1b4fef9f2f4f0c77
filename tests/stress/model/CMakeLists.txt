add_executable(stress_model_test
  control.c crew.c end.c receives.c requests.c script.c shared_queue.c zone.c)
target_link_libraries(stress_model_test PRIVATE behaviour_support)
