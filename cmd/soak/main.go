// Soak runs the real binary under honest and hostile load while it kills the server and the sandbox, fills the
// disk, takes a downstream service away and fixes a broken package. Then it checks that nothing was lost or counted
// twice. Run it from the repository's root.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hookwell/hookwell/cmd/internal/launch"
	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

// soak is one run of this program.
type soak struct {
	server *server
	disk   *disk
	load   *load
	random *rand.Rand
}

func main() {
	log.SetFlags(log.Ltime)
	duration := flag.Duration("duration", 10*time.Minute, "how long the load lasts")
	binary := flag.String("hookwell", "", "the binary to test; by default it is built")
	seed := flag.Uint64("seed", rand.Uint64(), "decides the order and the times of the kills and the outages")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	work, err := os.MkdirTemp("", "hookwell-soak-")
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("seed %d", *seed)
	if err := run(ctx, work, *binary, *duration, *seed); err != nil {
		log.Fatalf("FAILED: %v\nThe server's log is in %s", err, work)
	}
	os.RemoveAll(work)
	log.Print("passed")
}

func run(ctx context.Context, work, binary string, duration time.Duration, seed uint64) (err error) {
	if binary == "" {
		if binary, err = launch.Build(ctx, work); err != nil {
			return err
		}
	}
	s := &soak{random: rand.New(rand.NewPCG(seed, 0))}
	if s.disk, err = newDisk(filepath.Join(work, "disk")); err != nil {
		return err
	}
	defer s.disk.remove()
	s.server = &server{binary: binary, work: work, data: filepath.Join(s.disk.dir, "data"), reserve: s.disk.reserve}
	if err := s.server.start(); err != nil {
		return err
	}
	defer s.server.kill()
	downstream, err := startService(ctx)
	if err != nil {
		return err
	}
	defer downstream.close()
	if s.load, err = publishLoad(ctx, s.server, downstream); err != nil {
		return err
	}

	sending, abort := context.WithCancel(ctx)
	defer abort()
	s.load.start(sending)
	endOutages := downstream.comeAndGo(ctx, rand.New(rand.NewPCG(seed, 1)))
	defer func() { err = cmp.Or(err, endOutages()) }()
	// Memory can be judged only over one life of the server, so the last part spares it.
	stormLength := duration * 6 / 10
	if err := s.storm(ctx, stormLength); err != nil {
		return err
	}
	if err := s.catchUp(ctx, stormLength+patience); err != nil {
		return err
	}
	samples, err := s.watch(ctx, duration*4/10)
	if err != nil {
		return err
	}
	if err := errors.Join(s.load.finish(ctx), endOutages()); err != nil {
		return err
	}
	return errors.Join(checkFlat(samples), s.settleRelays(ctx), s.checkDeliveries(ctx), s.checkService(),
		s.checkAudit(), s.server.stop())
}

// storm kills the server and the sandbox at random. Half way through, it fixes the broken package and fills the disk.
func (s *soak) storm(ctx context.Context, length time.Duration) (err error) {
	began, filled := time.Now(), false
	var servers, sandboxes int
	for time.Since(began) < length || !filled || servers == 0 || sandboxes == 0 {
		wait := time.Second + time.Duration(s.random.Int64N(int64(min(length/8, 12*time.Second))+1))
		if err := s.server.livesFor(ctx, wait); err != nil {
			return err
		}
		switch {
		case !filled && time.Since(began) > length/2:
			filled, err = true, errors.Join(s.mend(ctx), s.fillDisk(ctx))
		case s.random.IntN(2) == 0:
			servers++
			s.server.kill()
			err = s.server.start()
		default:
			sandboxes++
			err = s.server.killChild(s.random)
		}
		if err != nil {
			return err
		}
	}
	log.Printf("killed the server %d times and a sandbox process %d times", servers, sandboxes)
	return nil
}

// catchUp holds the hostile senders back until their runs have ended. Each kill starts the spinning ones again, so a
// storm leaves a pile of them. Its memory would look like a leak as they go on, and would hide one as they end.
func (s *soak) catchUp(ctx context.Context, limit time.Duration) error {
	s.load.hostility.Lock()
	defer s.load.hostility.Unlock()
	began := time.Now()
	filter := control.DeliveryFilter{Package: hostilePackage, Outcomes: []domain.Outcome{domain.Queued}, Limit: 1}
	err := within(ctx, limit, "the hostile runs have ended", func() bool {
		queued, err := api.ListDeliveries.Call(ctx, s.server.Client, filter)
		return err == nil && len(queued.Deliveries) == 0
	})
	log.Printf("waited %.0f s for the hostile runs that had piled up", time.Since(began).Seconds())
	return err
}

// fillDisk checks that a full disk refuses deliveries, that the server starts on it, and that service resumes.
func (s *soak) fillDisk(ctx context.Context) error {
	if err := s.disk.fill(); err != nil {
		return err
	}
	// A write that finds no space at all ends the server, by design.
	survived := s.server.livesFor(ctx, 2*time.Second) == nil
	s.server.kill()
	if err := s.server.start(); err != nil {
		return fmt.Errorf("on a full disk: %w", err)
	}
	accepted, refused := s.load.accepted.Load(), s.load.unavailable.Load()
	if err := eventually(ctx, "a full disk answers 503", func() bool { return s.load.unavailable.Load() > refused+20 }); err != nil {
		return err
	}
	if s.load.accepted.Load() != accepted {
		return errors.New("a delivery was accepted on a full disk")
	}
	if err := s.disk.empty(); err != nil {
		return err
	}
	log.Printf("filled the disk (the server outlived that: %t), started on it, and made room", survived)
	return eventually(ctx, "service resumes", func() bool { return s.load.accepted.Load() > accepted })
}

// patience is how long anything may take that should happen by itself.
const patience = 2 * time.Minute

func eventually(ctx context.Context, what string, done func() bool) error {
	return within(ctx, patience, what, done)
}

func within(ctx context.Context, limit time.Duration, what string, done func() bool) error {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(50 * time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return fmt.Errorf("gave up waiting until %s", what)
		}
	}
	return nil
}
