package engine

import (
	"encoding/binary"
	"time"
)

const (
	subscriptionBytes = 48
	pollEventBytes    = 32
	// longestSleep is past any deadline, and safe to add to a clock.
	longestSleep = 100 * 365 * 24 * time.Hour
)

// subscription is one thing that poll_oneoff waits for.
type subscription struct {
	userData uint64
	kind     byte
	// due is when it is ready at the latest: at once for the standard streams, and Forever for fdReplies.
	due time.Duration
}

func readSubscription(in *Instance, raw []byte, now time.Duration) subscription {
	const clockKind, absolute = 0, 1
	s := subscription{userData: binary.LittleEndian.Uint64(raw), kind: raw[8], due: now}
	id, timeout := binary.LittleEndian.Uint32(raw[16:]), time.Duration(min(binary.LittleEndian.Uint64(raw[24:]), uint64(longestSleep)))
	switch {
	case s.kind != clockKind:
		if id == fdReplies {
			s.due = Forever
		}
	case raw[40]&absolute == 0:
		s.due += timeout
	case id == clockRealtime:
		s.due = timeout - time.Duration(in.run.world.realtimeOffset())
	default:
		s.due = timeout
	}
	return s
}

func pollOneoff(in *Instance, args []uint64) uint64 {
	count := args[2]
	if count == 0 || count > maxVectors {
		return errnoInvalid
	}
	raw, events := in.view(args[0], count*subscriptionBytes), in.view(args[1], count*pollEventBytes)
	subscriptions := make([]subscription, 0, 4)
	now, until, replies := in.Monotonic(), Forever, false
	for ; len(raw) > 0; raw = raw[subscriptionBytes:] {
		s := readSubscription(in, raw, now)
		subscriptions = append(subscriptions, s)
		until, replies = min(until, s.due), replies || s.due == Forever
	}
	arrived := in.run.poll(until, replies)
	if !arrived {
		now = until
	}
	ready := 0
	for _, s := range subscriptions {
		if s.due <= now || arrived && s.due == Forever {
			event := events[ready*pollEventBytes:][:pollEventBytes]
			clear(event)
			binary.LittleEndian.PutUint64(event, s.userData)
			event[10] = s.kind
			ready++
		}
	}
	in.put32(args[3], ready)
	return errnoSuccess
}
