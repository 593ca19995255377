// Spins in C, or with the argument "back" in Go that C has called.
package main

// void c_outer(int back);
import "C"

import "os"

var sink uint64

//export goBack
func goBack() {
	hot()
}

//go:noinline
func hot() {
	for i := 0; i < 10000000; i++ {
		sink = sink*sink + 3
	}
}

//go:noinline
func outer(back C.int) {
	for {
		C.c_outer(back)
	}
}

func main() {
	os.Stdout.WriteString("\n")
	if os.Args[1] == "back" {
		outer(1)
	}
	outer(0)
}
