// Acts with known call chains. The first argument names one. It prints a line once it is about
// to begin, and runs until it is killed.
package main

import (
	"os"
	"runtime"
	"time"
)

var (
	sink uint64
	text [4096]byte
)

// Small enough to be inlined.
func mix(value uint64) uint64 {
	return (value*value + 3) * (value*value*value + 5)
}

//go:noinline
func hot() {
	value := sink
	for i := 0; i < 100000; i++ {
		value = mix(value)
	}
	sink = value
}

// On the system stack, inside the vDSO.
//
//go:noinline
func clock() {
	for i := 0; i < 1000; i++ {
		sink += uint64(time.Now().Nanosecond())
	}
}

// Nearly all on the system stack, by way of runtime.systemstack.
//
//go:noinline
func trace() {
	sink += uint64(runtime.Stack(text[:], false))
}

// On the scheduler's stack, by way of runtime.mcall.
//
//go:noinline
func yield() {
	runtime.Gosched()
}

// Twenty of these take more than the largest copy.
//
//go:noinline
func fat(depth int) byte {
	var local [8192]byte
	local[sink%8192] = 1
	if depth > 1 {
		return fat(depth-1) + local[depth]
	}
	for i := 0; i < 100; i++ {
		hot()
	}
	return local[depth]
}

//go:noinline
func inner(act string) {
	switch act {
	case "hot":
		hot()
	case "clock":
		clock()
	case "trace":
		trace()
	case "yield":
		yield()
	case "fat":
		fat(20)
	default:
		os.Exit(2)
	}
}

//go:noinline
func outer(act string) {
	for {
		inner(act)
	}
}

func main() {
	os.Stdout.WriteString("\n")
	outer(os.Args[1])
}
