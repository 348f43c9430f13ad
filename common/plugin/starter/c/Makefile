CFLAGS ?= -O2 -g -Wall -Wextra

plugin.so: plugin.c procinspect-plugin.h
	$(CC) $(CFLAGS) -shared -fPIC -o $@ plugin.c
