CFLAGS ?= -O2 -Wall -Wextra

ifeq ($(OS),Windows_NT)
LIBRARY = tests.dll
else ifeq ($(shell uname),Darwin)
LIBRARY = libtests.dylib
else
LIBRARY = libtests.so
endif

$(LIBRARY): tests.c
	$(CC) -std=c99 $(CFLAGS) -shared -fPIC -I../../include -o $@ tests.c
