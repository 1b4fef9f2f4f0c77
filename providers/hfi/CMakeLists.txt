verbena_provider(hfi cq.c inline.c provider.c qp.c receive.c ring.c send.c srq.c)
target_link_libraries(hfi_provider PRIVATE mapped)
