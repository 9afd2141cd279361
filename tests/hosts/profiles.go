// Writes real profiles of known allocations into the directory that is its argument.
//
// exact-N.pb.gz are heap profiles after N rounds, in which every allocation is recorded. A round keeps 100 blocks of
// 1 KiB in main.keep and drops 50 of 8 KiB in main.churn. seconds.pb.gz is net/http/pprof's difference across one more
// round, during which the first round's blocks are let go.
// With a second argument it writes sampled.pb.gz, with 64 MiB in main.bulk at the default rate, and two other kinds.
package main

import (
	"net/http/httptest"
	httppprof "net/http/pprof"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strconv"
	"time"
)

var (
	kept = make([][]byte, 0, 20000)
	sink []byte
)

func block(size int) []byte { return make([]byte, size) } // It is inlined.

//go:noinline
func keep() {
	for i := 0; i < 100; i++ {
		kept = append(kept, block(1024))
	}
}

//go:noinline
func churn() {
	for i := 0; i < 50; i++ {
		sink = make([]byte, 8192)
	}
	sink = nil
}

//go:noinline
func bulk() {
	for i := 0; i < 16384; i++ {
		kept = append(kept, make([]byte, 4096))
	}
}

func create(name string) *os.File {
	file, err := os.Create(filepath.Join(os.Args[1], name+".pb.gz"))
	if err != nil {
		panic(err)
	}
	return file
}

func writeHeap(name string) {
	runtime.GC()
	pprof.WriteHeapProfile(create(name))
}

func writeDifference() {
	go func() {
		time.Sleep(300 * time.Millisecond)
		for i := 0; i < 100; i++ {
			kept[i] = nil
		}
		churn()
		runtime.GC()
	}()
	answer := httptest.NewRecorder()
	httppprof.Handler("heap").ServeHTTP(answer, httptest.NewRequest("GET", "/?seconds=1", nil))
	create("seconds").Write(answer.Body.Bytes())
}

func main() {
	if len(os.Args) > 2 {
		bulk()
		writeHeap("sampled")
		pprof.StartCPUProfile(create("cpu"))
		pprof.StopCPUProfile()
		pprof.Lookup("goroutine").WriteTo(create("goroutine"), 0)
		return
	}
	runtime.MemProfileRate = 1
	for round := 1; round <= 4; round++ {
		keep()
		churn()
		writeHeap("exact-" + strconv.Itoa(round))
	}
	writeDifference()
}
