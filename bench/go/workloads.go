// The workloads of bench/workloads on Go's runtime timers: time.AfterFunc, then Stop and Reset.
package main

import (
	"log"
	"runtime/debug"
	"time"
)

const (
	standingMin, standingMax = time.Minute, time.Hour
	churnMin, churnMax       = time.Second, 30 * time.Second
	probeMin, probeMax       = time.Millisecond, 50 * time.Millisecond
	fireMax                  = 10 * time.Millisecond
	settlingTime             = 50 * time.Millisecond
	quietPerTimer            = time.Microsecond
	oldShare                 = 10
	batchGroups              = 256
	timersPerProbe           = 1000
	rehearsalShare           = 16
	probesPerMs              = 10
	idleTimers, idlePhases   = 1000, 6
)

var (
	mainGroup, probeGroup counter
	fireMain              = mainGroup.fire
	standing              []*time.Timer
)

var steps = map[string]func(){
	"memory":        memory,
	"churn":         func() { measureChurn(batch) },
	"churn-old":     func() { measureChurn(timerCount / oldShare / batch * batch) },
	"reset":         reset,
	"fire":          fire,
	"storm-instant": func() { storm(0) },
	"storm-spread":  func() { storm(time.Millisecond) },
	"lateness":      lateness,
	"busy-churn":    busyChurn,
	"busy-compact":  busyCompact,
	"idle":          idle,
}

func arm(count int, low, high time.Duration, callback func()) []*time.Timer {
	timers := make([]*time.Timer, count)
	rng := random(count)
	for i := range timers {
		timers[i] = time.AfterFunc(rng.in(low, high), callback)
	}
	return timers
}

func stop(timers []*time.Timer) {
	for _, timer := range timers {
		timer.Stop()
	}
}

func fireNow(timers []*time.Timer) {
	for _, timer := range timers {
		timer.Reset(0)
	}
}

func stand() {
	if standing == nil {
		standing = arm(timerCount, standingMin, standingMax, fireMain)
		debug.FreeOSMemory()
	}
}

func memory() {
	before := residentBytes()
	stand()
	record("bytes", residentBytes()-before, timerCount)
}

func idle() {
	arm(idleTimers, standingMin, standingMax, fireMain)
	time.Sleep(settlingTime)
	record("watch", idlePhases*phase)
	time.Sleep(idlePhases * phase)
}

func churn(inFlight int) work {
	stand()
	return func(index int, repeat func(func())) {
		ring := arm(inFlight, churnMin, churnMax, fireMain)
		rng, youngest := random(index), inFlight-batch
		repeat(func() {
			youngest = (youngest + batch) % inFlight
			for _, timer := range ring[youngest : youngest+batch] {
				timer.Stop()
				timer.Reset(rng.in(churnMin, churnMax))
			}
		})
		fireNow(ring[youngest : youngest+batch])
		stop(ring[:youngest])
		stop(ring[youngest+batch:])
	}
}

func measureChurn(inFlight int) {
	body, began, expected := churn(inFlight), now(), threads*batch
	measure(body)
	if inFlight > batch && now()-began >= churnMin { // Old timers may have come due.
		time.Sleep(settlingTime)
		if mainGroup.Load() > int64(expected) {
			mainGroup.Store(int64(expected))
		}
	}
	mainGroup.check(expected)
}

func reset() {
	timers := arm(timerCount, churnMax, churnMax, fireMain)
	debug.FreeOSMemory()
	measure(func(index int, repeat func(func())) {
		rng := random(index)
		repeat(func() {
			for i := 0; i < batch; i++ {
				timers[rng.in(0, time.Duration(len(timers)))].Reset(churnMax)
			}
		})
	})
	fireNow(timers[:batch])
	mainGroup.check(batch)
}

func fire() {
	var groups [batchGroups]counter
	var timers [batchGroups][]*time.Timer
	var armed [batchGroups]int
	for i := range timers {
		timers[i] = arm(batch, standingMin, standingMin, groups[i].fire)
		stop(timers[i])
	}
	await := func(i int) {
		if limit := now() + patience; groups[i].await(armed[i], limit) >= limit {
			log.Fatal("firing every timer failed")
		}
	}
	began, share := now(), batchGroups/threads
	c := startCrew(func(index int, repeat func(func())) {
		rng, turn := random(index), 0
		repeat(func() {
			i := index*share + turn%share
			await(i)
			for _, timer := range timers[i] {
				timer.Reset(rng.in(0, fireMax))
			}
			armed[i] += batch
			turn++
		})
	})
	time.Sleep(phase)
	done, fired := c.stop(), 0
	for i := range groups {
		await(i)
		fired += int(groups[i].Load())
	}
	record("rate", done, int(now()-began))
	record("count", done, fired)
}

func storm(spread time.Duration) {
	began, quiet := now(), time.Duration(timerCount)*quietPerTimer
	stop(arm(timerCount/rehearsalShare, standingMin, standingMin, fireMain))
	instant := now() + (now()-began)*rehearsalShare + quiet
	probes := make([]probe, timerCount/timersPerProbe+1)
	var rng random
	for i := 0; i < timerCount; i++ {
		if deadline := instant + rng.in(0, spread); i%timersPerProbe == 0 {
			probes[i/timersPerProbe].arm(deadline, &mainGroup)
		} else {
			time.AfterFunc(deadline-now(), fireMain)
		}
	}
	record("quiet", instant-now())
	time.Sleep(instant - now())
	limit := instant + spread + quiet
	if unfinished := mainGroup.await(timerCount, limit); unfinished < limit {
		record("unfinished", unfinished-instant)
		mainGroup.check(timerCount)
	} else {
		record("capped", unfinished-instant)
	}
	recordProbes("storm", probes, instant)
}

func lateness() {
	probes := make([]probe, 2*phase.Milliseconds()*probesPerMs)
	began := now()
	var rng random
	for i := range probes {
		time.Sleep(began + time.Duration(i/probesPerMs)*time.Millisecond - now())
		probes[i].arm(now()+rng.in(probeMin, probeMax), &probeGroup)
	}
	probeGroup.check(len(probes))
	recordProbes("probes", probes, began)
}

func busyChurn() {
	c := startCrew(churn(batch))
	lateness()
	c.stop()
	mainGroup.check(threads * batch)
}

func busyCompact() {
	stand()
	time.AfterFunc(probeMax, func() { stop(standing) })
	lateness()
}
