// Its goroutines wait in the way that its argument names, beside a pool of thirty idle ones.
package main

import (
	"fmt"
	"os"
	"sync"
	"time"
)

var ordersLock, stockLock sync.Mutex

//go:noinline
func takeBoth(first, second *sync.Mutex) {
	first.Lock()
	time.Sleep(10 * time.Millisecond)
	second.Lock()
}

//go:noinline
func ship() { takeBoth(&ordersLock, &stockLock) }

//go:noinline
func restock() { takeBoth(&stockLock, &ordersLock) }

//go:noinline
func awaitWork(work chan int) { <-work }

//go:noinline
func callBackEnd() {
	for {
		time.Sleep(20 * time.Millisecond)
	}
}

//go:noinline
func descend(depth int) int {
	var room [512]int
	if depth > 0 {
		room[depth] = descend(depth - 1)
	}
	return room[depth] + 1
}

// Its frame is so large that a new goroutine's stack must be moved at its entry, and again within.
//
//go:noinline
func handle(number int) int {
	var room [2048]int
	room[number%len(room)] = descend(50)
	if number%100 == 0 {
		time.Sleep(20 * time.Millisecond)
	}
	return room[0]
}

func main() {
	for work, i := make(chan int), 0; i < 30; i++ {
		go awaitWork(work)
	}
	switch os.Args[1] {
	case "deadlock":
		go ship()
		go restock()
	case "calls":
		go func() {
			for done, number := make(chan int), 0; ; number++ {
				go func(number int) { done <- handle(number) }(number)
				<-done
				time.Sleep(time.Millisecond)
			}
		}()
	}
	for i := 0; i < 4; i++ {
		go callBackEnd()
	}
	time.Sleep(100 * time.Millisecond)
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
