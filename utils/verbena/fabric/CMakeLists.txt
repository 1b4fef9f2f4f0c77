# What does no I/O but printing, which tests run on a simulated subnet too.
add_library(discovery STATIC
  attributes.c discovery.c inspect.c layout.c picture.c print_dot.c print_json.c
  print_text.c problems.c queries.c rate.c report.c subnet.c tags.c walk.c)
target_link_libraries(discovery PUBLIC tool)

target_sources(verbena PRIVATE channel.c fabric.c)
target_link_libraries(verbena PRIVATE discovery)
