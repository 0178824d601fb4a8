package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/runtime/delivery"
)

const (
	// The wait before connecting again doubles from the first of these to the last.
	firstReconnect = 250 * time.Millisecond
	lastReconnect  = 10 * time.Second
	// maxUnreported is more than can be in hand at once.
	maxUnreported = 256
)

type listenCmd struct {
	packageArg
	Webhook     string        `arg:"" name:"name" help:"The webhook's name."`
	To          string        `xor:"handler" env:"-" help:"Send each delivery to this URL." placeholder:"URL"`
	Exec        string        `xor:"handler" env:"-" help:"Run this in the shell for each, with the body on standard input and the headers in HOOKWELL_HEADER_*." placeholder:"COMMAND"`
	Destination string        `env:"-" help:"Take this pull destination's queue. Without it, get copies of what arrives while connected." placeholder:"NAME"`
	Timeout     time.Duration `env:"-" help:"How long a delivery may take. The default is 30s with --to, and no limit with --exec."`
	connection
}

// handler does what a listener is there for, with one delivery.
type handler func(context.Context, delivery.Offer) domain.Answer

// listener stays connected to a server, and hands what comes to its handler.
type listener struct {
	*listenCmd
	handle handler
	// connected says that it has been, at some time.
	connected bool
	inHand    inHand
	// unreported has the answers that the server has yet to take. A delivery whose connection broke is offered again,
	// and is then answered from here without being handled twice.
	unreported *lru.Cache[string, func() domain.Answer]
}

func (c *listenCmd) Run(ctx context.Context) error {
	handle, err := c.handler()
	if err != nil {
		return err
	}
	l := &listener{listenCmd: c, handle: handle}
	l.inHand.done.L = &l.inHand.mu
	l.unreported, _ = lru.New[string, func() domain.Answer](maxUnreported) // the size is positive
	defer l.inHand.awaitFewerThan(1)
	for wait := firstReconnect; ; wait = min(2*wait, lastReconnect) {
		greeted, err := l.connect(ctx)
		code := domain.CodeOf(err)
		mayPass := code == domain.CodeUnavailable || code == domain.CodeInternal
		switch {
		case ctx.Err() != nil:
			return nil
		case !l.connected, !mayPass:
			return err
		case greeted:
			wait = firstReconnect
			noteNow("Lost the server, and will keep trying: %v", err)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

// noteNow prints a line of the listener's own. Standard output is left to its command.
func noteNow(format string, args ...any) {
	note("%s  %s", time.Now().Format(time.TimeOnly), oneLine(fmt.Sprintf(format, args...)))
}

// connect takes deliveries until the connection ends. greeted says that the server had accepted it.
func (l *listener) connect(ctx context.Context) (greeted bool, err error) {
	client, err := l.client() // a local server has another address after a restart
	if err != nil {
		return false, errors.New(err.Error())
	}
	open, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	silence := time.AfterFunc(control.ListenSilence, func() { hangUp(errors.New("it has fallen silent")) })
	defer silence.Stop()
	ref := control.WebhookRef{Package: l.Package, Webhook: l.Webhook}
	stream, err := api.Listen.Call(open, client, control.Listening{WebhookRef: ref, Destination: l.Destination})
	if err != nil {
		return false, err
	}
	defer stream.Close()
	var first control.Heard
	answer := func(in control.ListenerAnswer) (awaited bool) {
		patient, cancel := context.WithTimeout(open, control.ListenSilence)
		defer cancel()
		in.Listener = first.Listener
		out, err := api.AnswerListen.Call(patient, client, in)
		if err != nil {
			hangUp(errors.New(err.Error())) // without its code, since the next connection shows whether that lasts
		}
		return out.Awaited
	}
	lines := jsontext.NewDecoder(watchedReader{stream, silence}, domain.AnyJSON)
	if err := readLine(lines, &first); err != nil {
		return false, err
	}
	l.greet()
	go sendHeartbeats(open, answer)
	for {
		var line control.Heard
		if err := readLine(lines, &line); err != nil {
			return true, err
		}
		if line.Missed > 0 {
			noteNow("Missed %d, by falling behind. A pull destination misses none.", line.Missed)
		}
		if line.Delivery != nil {
			l.inHand.start(first.Concurrency, func() { l.take(ctx, *line.Delivery, answer) })
		}
	}
}

func readLine(lines *jsontext.Decoder, line *control.Heard) error {
	err := json.UnmarshalDecode(lines, line)
	if refusal, is := errors.AsType[*domain.Error](err); is {
		return refusal
	} else if cause := errors.Unwrap(err); cause != nil {
		return cause // the decoder's own words add nothing
	}
	return err
}

func (l *listener) greet() {
	if l.connected = true; l.Destination == "" {
		noteNow("Listening for copies of %s/%s.", l.Package, l.Webhook)
	} else {
		noteNow("Listening as the destination %s of %s/%s.", l.Destination, l.Package, l.Webhook)
	}
}

func sendHeartbeats(ctx context.Context, answer func(control.ListenerAnswer) bool) {
	ticker := time.NewTicker(control.ListenHeartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			answer(control.ListenerAnswer{})
		case <-ctx.Done():
			return
		}
	}
}

// take handles a delivery and, unless it is a copy, tells the server what came of it.
func (l *listener) take(ctx context.Context, offer delivery.Offer, answer func(control.ListenerAnswer) bool) {
	if ctx.Err() != nil {
		return
	}
	once := sync.OnceValue(func() domain.Answer {
		began := time.Now()
		result := l.handle(ctx, offer)
		noteNow("%s  %s, after %v", offer.ID, describeAnswer(result), time.Since(began).Round(time.Millisecond))
		return result
	})
	if offer.Attempt == 0 {
		once()
		return
	}
	key := fmt.Sprint(offer.ID, " ", offer.Attempt)
	if earlier, found, _ := l.unreported.PeekOrAdd(key, once); found {
		once = earlier
	}
	if answer(control.ListenerAnswer{ID: offer.ID, Attempt: offer.Attempt, Answer: once()}) {
		l.unreported.Remove(key)
	}
}

func describeAnswer(answer domain.Answer) string {
	if failure, detail := answer.Failure(); failure != "" {
		return "failed: " + detail
	} else if answer.Status != 0 {
		return strconv.Itoa(answer.Status)
	}
	return "done"
}

// watchedReader has a timer run only while it waits for bytes, so neither a large body nor a slow handler trips it.
type watchedReader struct {
	io.Reader
	silence *time.Timer
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.silence.Reset(control.ListenSilence)
	defer r.silence.Stop()
	return r.Reader.Read(p)
}

// inHand counts the deliveries that are being handled, whichever connection brought them.
type inHand struct {
	mu    sync.Mutex
	count int
	done  sync.Cond
}

// start runs handle once fewer than limit are in hand. Only one goroutine calls it.
func (h *inHand) start(limit int, handle func()) {
	h.awaitFewerThan(limit)
	h.add(1)
	go func() {
		defer h.add(-1)
		handle()
	}()
}

func (h *inHand) add(by int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.count += by
	h.done.Broadcast()
}

func (h *inHand) awaitFewerThan(limit int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for h.count >= limit {
		h.done.Wait()
	}
}
