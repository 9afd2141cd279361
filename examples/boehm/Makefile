trees: trees.c
	$(CC) -O2 -g $^ $$(pkg-config --cflags --libs heapfleet bdw-gc) -o $@
