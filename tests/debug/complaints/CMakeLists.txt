add_executable(complaint complaint.c)
target_link_libraries(complaint PRIVATE ibverbs)

add_executable(read_word read_word.c)
target_link_libraries(read_word PRIVATE common)
