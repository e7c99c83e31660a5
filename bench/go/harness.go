// The harness of bench/harness, in Go: the same command line, records, crews and counts.
package main

import (
	"fmt"
	"log"
	"math/bits"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	batch         = 1000
	samples       = 10
	warmUpSamples = 2
	patience      = 10 * time.Second
)

var (
	epoch      = time.Now()
	stepName   string
	threads    int
	timerCount int
	phase      time.Duration
)

func now() time.Duration { return time.Since(epoch) }

func number(text string) int {
	value, err := strconv.Atoi(text)
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func record[T ~int | ~int64](field string, values ...T) {
	line := []byte(stepName + "." + field)
	for _, value := range values {
		line = strconv.AppendInt(append(line, ' '), int64(value), 10)
	}
	fmt.Println(string(line))
}

func residentBytes() int {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		log.Fatal(err)
	}
	pages := strings.Fields(string(statm))
	return (number(pages[1]) - number(pages[2])) * os.Getpagesize()
}

type random uint64

func (state *random) in(low, high time.Duration) time.Duration {
	*state = *state*6364136223846793005 + 1442695040888963407
	offset, _ := bits.Mul64(uint64(*state), uint64(high-low))
	return low + time.Duration(offset)
}

// A counter has its cache lines to itself. Go has no thread-local storage, so firings share one.
type counter struct {
	atomic.Int64
	_ [120]byte
}

func (group *counter) fire() { group.Add(1) }

// Returns the last time at which it saw fewer than total.
func (group *counter) await(total int, limit time.Duration) (unfinished time.Duration) {
	for seen := now(); unfinished < limit && group.Load() < int64(total); seen = now() {
		unfinished = seen
		time.Sleep(time.Millisecond)
	}
	return
}

func (group *counter) check(expected int) {
	group.await(expected, now()+patience)
	record("count", expected, int(group.Swap(0)))
}

type probe struct{ deadline, started time.Duration }

func (p *probe) arm(deadline time.Duration, group *counter) {
	p.deadline = deadline
	time.AfterFunc(deadline-now(), func() {
		p.started = now()
		group.fire()
	})
}

func recordProbes(field string, probes []probe, origin time.Duration) {
	var times []time.Duration
	for _, p := range probes {
		if p.started != 0 {
			times = append(times, p.deadline-origin, p.started-origin)
		}
	}
	record(field, times...)
}

type crew struct {
	hands           []counter
	stopping        atomic.Bool
	ready, finished sync.WaitGroup
}

// A work function sets itself up and hands repeat its batch.
type work func(index int, repeat func(batch func()))

func startCrew(body work) *crew {
	c := &crew{hands: make([]counter, threads)}
	c.ready.Add(threads)
	c.finished.Add(threads)
	for i := range c.hands {
		go func(index int) {
			defer c.finished.Done()
			body(index, func(doBatch func()) {
				c.ready.Done()
				c.ready.Wait()
				for more := true; more; more = !c.stopping.Load() {
					doBatch()
					c.hands[index].Add(batch)
				}
			})
		}(i)
	}
	c.ready.Wait()
	return c
}

func (c *crew) done() (total int) {
	for i := range c.hands {
		total += int(c.hands[i].Load())
	}
	return
}

func (c *crew) stop() int {
	c.stopping.Store(true)
	c.finished.Wait()
	return c.done()
}

func measure(body work) {
	resident := []int{0, residentBytes()}
	c := startCrew(body)
	origin := now()
	began, doneBefore := origin, 0
	for sample := -warmUpSamples; sample < samples; sample++ {
		if sample == 0 {
			began, doneBefore = now(), c.done()
		}
		time.Sleep(phase / samples)
		resident = append(resident, int(now()-origin), residentBytes())
	}
	done, elapsed := c.done()-doneBefore, now()-began
	c.stop()
	record("rate", done, int(elapsed))
	record("resident", resident...)
}

func main() {
	if len(os.Args) < 5 {
		log.Fatal("usage: VARIANT TIMERS PHASE_MS STEP[/THREADS]...")
	}
	timerCount, phase = number(os.Args[2]), time.Duration(number(os.Args[3]))*time.Millisecond
	for _, stepName = range os.Args[4:] {
		parts := strings.Split(stepName+"/1", "/")
		threads = number(parts[1])
		step, known := steps[parts[0]]
		if !known {
			log.Fatalf("no step %q", stepName)
		}
		step()
	}
}
