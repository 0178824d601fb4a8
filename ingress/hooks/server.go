// Package hooks is the public listener: it turns HTTP requests to minted URLs into deliveries.
package hooks

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/gofiber/fiber/v2"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttputil"
	"golang.org/x/sync/semaphore"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/gate"
	"github.com/hookwell/hookwell/projections/catalog"
	"github.com/hookwell/hookwell/runtime/delivery"
)

const (
	maxHeaderBytes = 16 << 10
	// maxConnections is fasthttp's limit, and is not reached: the listener sheds at half of it, or sooner.
	maxConnections = 8192
	readTimeout    = 30 * time.Second
	// writeTimeout starts when the answer is ready, so it does not cut a sync call short.
	writeTimeout = 30 * time.Second
	idleTimeout  = 75 * time.Second
	closeTimeout = 2 * time.Second
	// maxSenders bounds the declarations that are kept compiled.
	maxSenders = 16384
)

// Config holds a Server's parts.
type Config struct {
	Store      *eventstore.Store
	Catalog    *catalog.Catalog
	Deliveries *delivery.Service
	Origin     domain.Origin
	Logger     *slog.Logger
	// KeepSecret stores the secret that a sender's handshake brought.
	KeepSecret func(mint *domain.Mint, value []byte) error
	// Answered is told of each answer but those to health checks. code is empty unless it is a refusal.
	Answered func(status int, code string, took time.Duration)
}

// Server answers senders.
type Server struct {
	Config
	app *fiber.App
	// open is read-locked by each request while it uses the store, and locked for good by Close.
	open      sync.RWMutex
	senders   *lru.Cache[declaration, *sender.Sender]
	keySets   *keySets
	inflating *semaphore.Weighted
	bodies    gate.Bodies
}

// New returns a server that is not yet listening.
func New(config Config) *Server {
	s := &Server{Config: config, keySets: newKeySets(), inflating: semaphore.NewWeighted(inflatedBytes)}
	s.bodies = gate.NewBodies(config.Store.Accounts)
	s.senders, _ = lru.New[declaration, *sender.Sender](maxSenders) // fails only for a size below 1
	s.app = fiber.New(fiber.Config{
		DisableStartupMessage: true,
		// Streaming lets the URL be checked before memory is spent on a body, and lets an oversize body be
		// answered and recorded like any other. readBody enforces the limit.
		StreamRequestBody: true,
		BodyLimit:         manifest.DefaultBodyBytes,
		// Signatures cover multipart bodies as they were sent.
		DisablePreParseMultipartForm: true,
		DisableDefaultContentType:    true,
		ReadBufferSize:               maxHeaderBytes,
		Concurrency:                  maxConnections,
		ReadTimeout:                  readTimeout,
		WriteTimeout:                 writeTimeout,
		IdleTimeout:                  idleTimeout,
		ErrorHandler:                 s.answerUnreadable,
	})
	s.app.Server().SecureErrorLogMessage = true
	s.app.Server().CloseOnShutdown = true
	// There is one route. Fiber's router would add only its own answer to a method that it does not know.
	s.app.Server().Handler = func(request *fasthttp.RequestCtx) {
		c := s.app.AcquireCtx(request)
		defer s.app.ReleaseCtx(c)
		s.handle(c)
	}
	return s
}

// Serve answers on a listener until Close.
func (s *Server) Serve(listener net.Listener) error { return s.app.Listener(listener) }

// Close stops listening, and gives the answers under way a moment to go out. fasthttp does not end a connection
// that is still being read, so from here on such a request gets a 503 without touching the store.
func (s *Server) Close() error {
	s.open.Lock()
	s.keySets.client.Close()
	if err := s.app.ShutdownWithTimeout(closeTimeout); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}

// testConn marks the connections of Transport, which no sender can pass for.
type testConn struct{ net.Conn }

// Transport sends the owner's tests to this server, whatever their URL's host, without using the network.
func (s *Server) Transport() http.RoundTripper {
	dial := func(context.Context, string, string) (net.Conn, error) {
		pipe := fasthttputil.NewPipeConns()
		go s.app.Server().ServeConn(testConn{pipe.Conn1()}) //nolint:errcheck // the client's end sees any failure
		return pipe.Conn2(), nil
	}
	return &http.Transport{DialContext: dial, DialTLSContext: dial, DisableKeepAlives: true, DisableCompression: true}
}

func (s *Server) handle(c *fiber.Ctx) {
	// fasthttp recovers nothing, and a fault in reading one request must not end the others.
	defer func() {
		if cause := recover(); cause != nil {
			s.Logger.Error("panic while answering a request", "cause", cause, "stack", string(debug.Stack()))
			s.send(unavailable, c)
		}
	}()
	r := &request{Server: s, c: c}
	defer r.release()
	if method := c.Method(); (method == http.MethodGet || method == http.MethodHead) && strings.HasSuffix(c.Path(), "/healthz") {
		s.health().send(c)
	} else {
		s.send(r.answer(), c)
	}
	if s.Deliveries.Draining() {
		// The sender then makes its next request on a new connection, which can wait for the next server.
		c.Context().SetConnectionClose()
	}
	if !r.bodyRead && c.Request().Header.ContentLength() != 0 && c.Request().IsBodyStream() {
		closeGently(c)
	}
}

func (s *Server) health() answer {
	if s.Deliveries.Draining() {
		return unavailable
	}
	return ok(http.StatusOK)
}

func (s *Server) send(a answer, c *fiber.Ctx) {
	a.send(c)
	s.Answered(a.status, a.code, time.Since(c.Context().Time()))
}

// answerUnreadable answers what fasthttp could not parse. Its errors quote the request, and so the URL's secret.
func (s *Server) answerUnreadable(c *fiber.Ctx, err error) error {
	refused := unreadable(c, err)
	refused.send(c)
	s.Answered(refused.status, refused.code, 0)
	closeGently(c)
	return nil
}
