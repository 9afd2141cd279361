// The same heap as keeper.c's, written to stdout as Go's text profile.
package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
)

var kept [503][]byte
var last []byte

//go:noinline
func keep_large() {
	for i := 0; i < 3; i++ {
		kept[i] = make([]byte, 1<<20)
	}
}

//go:noinline
func keep_small() {
	for i := 3; i < 503; i++ {
		kept[i] = make([]byte, 128)
	}
}

//go:noinline
func churn() {
	for i := 0; i < 200; i++ {
		last = make([]byte, 4096)
	}
	last = nil
}

func main() {
	runtime.MemProfileRate = 1
	// A collection that starts inside a function charges the runtime's own blocks to it.
	debug.SetGCPercent(-1)
	keep_large()
	keep_small()
	churn()
	runtime.GC()
	runtime.GC()
	pprof.Lookup("heap").WriteTo(os.Stdout, 1)
	runtime.KeepAlive(&kept)
}
