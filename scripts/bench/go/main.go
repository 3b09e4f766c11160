// The workloads of ../c as a Go programmer would write them, with the same constants.
//
// Usage: workloads NAME SIZE. Prints one cost.
// Or: workloads LOAD PROCS MILLISECONDS. Prints the operations in a second.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var workloads = map[string]func(size int) float64{
	"handoff":     handoff,
	"ring":        ring,
	"queue":       queue,
	"mutex":       mutex,
	"spawn":       spawn,
	"sleep":       sleep,
	"parked":      parked,
	"echo":        echo,
	"scale-spawn": scaleSpawn,
	"scale-wake":  scaleWake,
	"scale-timer": scaleTimer,
}

var began = time.Now()

func wallNanos() float64 {
	return float64(time.Since(began))
}

func cpuNanos() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano() + usage.Stime.Nano())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// runAll runs body(0) to body(count-1), each on a goroutine, and returns the time taken.
func runAll(count int, body func(int)) float64 {
	var group sync.WaitGroup
	start := wallNanos()
	group.Add(count)
	for i := 0; i < count; i++ {
		go func(i int) {
			body(i)
			group.Done()
		}(i)
	}
	group.Wait()
	return wallNanos() - start
}

// startAll returns once every goroutine has begun.
func startAll(count int, body func(int)) {
	var group sync.WaitGroup
	group.Add(count)
	for i := 0; i < count; i++ {
		go func(i int) {
			group.Done()
			body(i)
		}(i)
	}
	group.Wait()
}

func number(text string) int {
	value, err := strconv.Atoi(text)
	check(err)
	return value
}

func main() {
	if len(os.Args) == 4 && loads[os.Args[1]] != nil {
		span := time.Duration(number(os.Args[3])) * time.Millisecond
		fmt.Printf("%.3f\n", rate(loads[os.Args[1]], number(os.Args[2]), span))
		return
	}
	if len(os.Args) != 3 || workloads[os.Args[1]] == nil {
		log.Fatal("usage: workloads NAME SIZE")
	}
	fmt.Printf("%.3f\n", workloads[os.Args[1]](number(os.Args[2])))
}
