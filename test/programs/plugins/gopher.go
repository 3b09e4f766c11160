// A Go library for a C program: it uses goroutines, the collector, timers and a fault handler.
package main

import "C"

import (
	"runtime"
	"time"
)

//export gopher_sum
func gopher_sum(count C.long) C.long {
	parts := make(chan []int64)
	for i := int64(1); i <= int64(count); i++ {
		go func(i int64) {
			time.Sleep(time.Millisecond)
			parts <- append(make([]int64, 1000), i)
		}(i)
	}
	runtime.GC()
	var sum int64
	for ; count > 0; count-- {
		sum += (<-parts)[1000]
	}
	return C.long(sum)
}

var nowhere *C.int

//export gopher_survives_fault
func gopher_survives_fault() (survived C.int) {
	defer func() {
		if recover() != nil {
			survived = 1
		}
	}()
	return *nowhere
}

func main() {}
