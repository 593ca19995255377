// Has hot calls that only a profile can get inlined or devirtualized, and a cold one like them.
package main

// Nothing larger, since -pgo compiles every package again.
import "syscall"

type shape interface{ area(uint64) uint64 }

type square struct{ side uint64 }
type circle struct{ radius uint64 }

func (s *square) area(x uint64) uint64 {
	for i := 0; i < 40; i++ {
		x = x*s.side + 1
	}
	return x
}

func (c *circle) area(x uint64) uint64 { return x * c.radius }

// Too long for the compiler to inline unless it knows that the call is hot.
func hotMix(x uint64) uint64 {
	for i := 0; i < 5; i++ {
		x = (x^x>>3)*3 + (x^x>>5)*5 + (x^x>>7)*7 + (x^x>>11)*11
		x = (x^x>>13)*13 + (x^x>>17)*17 + (x^x>>19)*19 + (x^x>>23)*23
		x = (x^x>>29)*29 + (x^x>>31)*31 + (x^x>>37)*37 + (x^x>>41)*41
	}
	return x
}

func coldMix(x uint64) uint64 {
	for i := 0; i < 5; i++ {
		x = (x^x>>3)*3 + (x^x>>5)*5 + (x^x>>7)*7 + (x^x>>11)*11
		x = (x^x>>13)*13 + (x^x>>17)*17 + (x^x>>19)*19 + (x^x>>23)*23
		x = (x^x>>29)*29 + (x^x>>31)*31 + (x^x>>37)*37 + (x^x>>41)*43
	}
	return x
}

// Always inlined, so its own start line is only in the tree of inlined calls.
func step(x uint64) uint64 {
	return hotMix(x) // inlined by profile
}

//go:noinline
func measure(s shape, x uint64) uint64 {
	return s.area(x) // devirtualized by profile
}

func main() {
	var s shape = &square{3}
	x := coldMix(uint64(syscall.Getpid()))
	if syscall.Getpid() < 0 {
		s = &circle{3}
	}
	syscall.Write(1, []byte("ready\n"))
	for {
		x = step(x)
		x = measure(s, x)
	}
}
