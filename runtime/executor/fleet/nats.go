package fleet

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// NATS says how to reach NATS. Only URL is required.
type NATS struct {
	// URL may list several servers, with commas between them, and may hold a user and password or a token.
	URL string
	// Credentials is a file with a user's JWT and seed.
	Credentials string
	// CA is a PEM file of the authorities to trust, in place of the system's.
	CA string
	// Cert and Key are PEM files, for a NATS that asks clients for a certificate.
	Cert, Key string
}

const reconnectWait = 250 * time.Millisecond

var errNotConnected = errors.New("not connected to NATS")

// connect returns a connection that keeps trying for as long as it is open. changed is told why it is
// down, or nil when it is up.
func (n NATS) connect(name string, logger *slog.Logger, changed func(error)) (*nats.Conn, error) {
	if (n.Cert == "") != (n.Key == "") {
		return nil, errors.New("a client certificate for NATS needs both --nats-cert and --nats-key")
	}
	var trouble lastTrouble
	up := func(conn *nats.Conn) {
		trouble.isNew(nil)
		logger.Info("connected to NATS", "address", conn.ConnectedAddr())
		changed(nil)
	}
	down := func(_ *nats.Conn, err error) {
		if err == nil {
			err = errNotConnected
		} else if trouble.isNew(err) {
			logger.Warn("NATS cannot be reached, and will be tried again", "error", err)
		}
		changed(err)
	}
	options := []nats.Option{
		nats.Name(name), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(reconnectWait), nats.PingInterval(DefaultPatience), nats.NoCallbacksAfterClientClose(),
		// A NATS that has frozen must not hold up those who would notice.
		nats.FlusherTimeout(DefaultPatience), nats.ReconnectOnFlusherError(),
		// What cannot be sent now belongs to a session that is over.
		nats.ReconnectBufSize(-1),
		nats.ConnectHandler(up), nats.ReconnectHandler(up), nats.DisconnectErrHandler(down), nats.ReconnectErrHandler(down),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if trouble.isNew(err) {
				logger.Warn("NATS reports an error", "error", err)
			}
		}),
	}
	if n.Credentials != "" {
		options = append(options, nats.UserCredentials(n.Credentials))
	}
	if n.CA != "" {
		options = append(options, nats.RootCAs(n.CA))
	}
	if n.Cert != "" {
		options = append(options, nats.ClientCert(n.Cert, n.Key))
	}
	conn, err := nats.Connect(n.URL, options...)
	if err != nil {
		return nil, fmt.Errorf("the settings for NATS cannot be used: %w", err)
	}
	return conn, nil
}

// lastTrouble keeps a retry that fails in the same way out of the log.
type lastTrouble struct {
	mu   sync.Mutex
	text string
	at   time.Time
}

const repeatTroubleEvery = time.Minute

// isNew reports whether err is worth logging. nil ends the trouble.
func (t *lastTrouble) isNew(err error) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		t.text = ""
		return false
	}
	if err.Error() == t.text && time.Since(t.at) < repeatTroubleEvery {
		return false
	}
	t.text, t.at = err.Error(), time.Now()
	return true
}

// names are what one server calls its things in NATS. They come from its key, so servers can share a NATS.
type names string

const consumerName = "workers"

func (n names) stream() string             { return "HOOKWELL_" + string(n) }
func (n names) offers() string             { return "hookwell." + string(n) + ".offers" }
func (n names) join() string               { return "hookwell." + string(n) + ".join" }
func (n names) up(session string) string   { return "hookwell." + string(n) + ".up." + session }
func (n names) down(session string) string { return "hookwell." + string(n) + ".down." + session }
