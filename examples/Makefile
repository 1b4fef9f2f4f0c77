# For a build of Verbena that is not installed, set PKG_CONFIG_PATH to its lib/pkgconfig.
CFLAGS ?= -O2 -g -Wall -Wextra
RDMA = $(shell pkg-config --cflags --libs librdmacm libibverbs)

all: client server

client server: %: %.c connection.c connection.h
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< connection.c $(RDMA)

clean:
	rm -f client server

.PHONY: all clean
