CFLAGS ?= -O2 -Wall -Wextra

ifeq ($(OS),Windows_NT)
LIBRARY = plugin_name.dll
else ifeq ($(shell uname),Darwin)
LIBRARY = libplugin_name.dylib
else
LIBRARY = libplugin_name.so
endif

$(LIBRARY): plugin.c status_line_plugin.h
	$(CC) -std=c99 $(CFLAGS) -shared -fPIC -o $@ plugin.c
