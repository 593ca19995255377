// Writes each kind of profile that Go's runtime has into the present folder.
package main

import (
	"bytes"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"
)

var kept [][]byte

//go:noinline
func hoard() {
	for i := 0; i < 16; i++ {
		kept = append(kept, make([]byte, 1<<16))
	}
}

//go:noinline
func spin() {
	for usage := (syscall.Rusage{}); usage.Utime.Nano() < 5e8; {
		for i := 0; i < 1e6; i++ {
		}
		check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	}
}

// The helper ends the wait only once it has begun.
//
//go:noinline
func await() {
	done := make(chan bool)
	go func() {
		stacks := make([]byte, 1<<16)
		for !bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("goroutine 1 [chan receive")) {
			time.Sleep(time.Millisecond)
		}
		close(done)
	}()
	<-done
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func create(kind string) *os.File {
	file, err := os.Create(kind + ".pb.gz")
	check(err)
	return file
}

func main() {
	runtime.MemProfileRate = 1
	runtime.SetBlockProfileRate(1)
	check(pprof.StartCPUProfile(create("cpu")))
	spin()
	pprof.StopCPUProfile()
	hoard()
	await()
	runtime.GC()
	for _, kind := range []string{"heap", "allocs", "block", "goroutine"} {
		check(pprof.Lookup(kind).WriteTo(create(kind), 0))
	}
}
