# Without optimisation, the header's inline verbs are functions of their own.
foreach(level 0 2)
  add_executable(misuse_O${level} misuse.c)
  target_compile_options(misuse_O${level} PRIVATE -g -O${level} -U_FORTIFY_SOURCE)
  target_link_libraries(misuse_O${level} PRIVATE ibverbs Threads::Threads)
endforeach()
