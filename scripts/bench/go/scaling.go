package main

import (
	"sync/atomic"
	"time"
)

type seat struct {
	tokens     chan struct{}
	operations atomic.Int64
	_          [48]byte // fills the cache line
}

func scaleSpawn(size int) float64 {
	park(size)
	return spawn(200)
}

func countOperations(seats []seat) (total int64) {
	for i := range seats {
		total += seats[i].operations.Load()
	}
	return total
}

func costInWindow(seats []seat, clock func() float64) float64 {
	time.Sleep(200 * time.Millisecond)
	before := countOperations(seats)
	start := clock()
	time.Sleep(time.Second)
	elapsed := clock() - start
	return elapsed / float64(countOperations(seats)-before)
}

func scaleWake(size int) float64 {
	seats := make([]seat, size)
	for i := range seats {
		seats[i].tokens = make(chan struct{}, 1)
	}
	startAll(size, func(me int) {
		for token := range seats[me].tokens {
			seats[me].operations.Add(1)
			seats[(me+1)%size].tokens <- token
		}
	})
	seats[0].tokens <- struct{}{}
	return costInWindow(seats, wallNanos)
}

func scaleTimer(size int) float64 {
	const dueAtOnce, tick = 1000, 40 * time.Millisecond
	seats := make([]seat, size)
	period := time.Duration((size+dueAtOnce-1)/dueAtOnce) * tick
	startAll(size, func(me int) {
		phase := time.Duration(me/dueAtOnce) * tick
		for {
			time.Sleep(period - (time.Since(began)+phase)%period)
			seats[me].operations.Add(1)
		}
	})
	return costInWindow(seats, cpuNanos)
}
