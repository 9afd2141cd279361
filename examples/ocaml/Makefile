# -g gives the frames their names.
orders: heapfleet_stubs.c heapfleet.ml orders.ml
	ocamlopt -g -ccopt "$$(pkg-config --cflags heapfleet)" $^ -cclib "$$(pkg-config --libs heapfleet)" -o $@
