verbena_provider(siw cq.c flush.c provider.c qp.c receive.c send.c srq.c)
target_link_libraries(siw_provider PRIVATE mapped)
