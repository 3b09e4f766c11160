// The loads of ../c/independent.
package main

import (
	"math/rand"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A tally is a count in a line of its own.
type tally struct {
	atomic.Int64
	_ [56]byte
}

// A load is made of parts that share nothing. Each runs until the process ends.
type load struct {
	parts int // for each processor
	run   func(count *tally, random *rand.Rand)
}

var loads = map[string]*load{
	"pairs":    {4, runPair},
	"spawners": {4, runSpawner},
	"sleepers": {32, runSleeper},
	"echo":     {16, runConnection},
	"bursts":   {5, runTeam},
}

func rate(chosen *load, procs int, span time.Duration) float64 {
	tallies := make([]tally, chosen.parts*procs)
	total := func() (sum int64) {
		for i := range tallies {
			sum += tallies[i].Load()
		}
		return sum
	}
	for i := range tallies {
		go chosen.run(&tallies[i], rand.New(rand.NewSource(int64(i))))
	}
	time.Sleep(span / 4)
	before, start := total(), time.Now()
	time.Sleep(span)
	return float64(total()-before) / time.Since(start).Seconds()
}

// compute takes about as long as it is told to.
func compute(span time.Duration) {
	x := uint64(span) | 1
	for i := time.Duration(0); i < span/2; i++ {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	if x == 0 {
		panic("the generator stopped")
	}
}

func sleepAbout(mean time.Duration, random *rand.Rand) {
	time.Sleep(mean/2 + time.Duration(random.Int63n(int64(mean))))
}

func runPair(count *tally, _ *rand.Rand) {
	there, back := make(chan struct{}), make(chan struct{})
	go func() {
		for range there {
			back <- struct{}{}
		}
	}()
	for {
		there <- struct{}{}
		<-back
		count.Add(2)
	}
}

func runSpawner(count *tally, _ *rand.Rand) {
	const batch = 4
	var group sync.WaitGroup
	for {
		group.Add(batch)
		for i := 0; i < batch; i++ {
			go group.Done()
		}
		group.Wait()
		count.Add(batch)
	}
}

func runSleeper(count *tally, random *rand.Rand) {
	for {
		sleepAbout(100*time.Microsecond, random)
		compute(5 * time.Microsecond)
		count.Add(1)
	}
}

func runConnection(count *tally, _ *rand.Rand) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	client, err := net.Dial("tcp", listener.Addr().String())
	check(err)
	server, err := listener.Accept()
	check(err)
	check(listener.Close())
	go func() {
		for message := make([]byte, 64); echoOnce(server, message); {
		}
	}()
	message := make([]byte, 64)
	_, err = client.Write(message)
	check(err)
	for echoOnce(client, message) {
		count.Add(1)
	}
}

func runTeam(count *tally, random *rand.Rand) {
	const workers, tide = 3, 2 * time.Millisecond
	tasks := make(chan struct{}, workers)
	var group sync.WaitGroup
	for i := 0; i < workers; i++ {
		go func() {
			for range tasks {
				compute(10 * time.Microsecond)
				group.Done()
			}
		}()
	}
	for {
		pause := 250 * time.Microsecond
		if time.Since(began)%tide < tide*3/4 {
			pause = 50 * time.Microsecond
		}
		sleepAbout(pause, random)
		group.Add(workers)
		for i := 0; i < workers; i++ {
			tasks <- struct{}{}
		}
		group.Wait()
		count.Add(workers)
	}
}
