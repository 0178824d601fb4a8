package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/acme"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/runtime/executor/sandbox"
)

// operatorFlags are the flags of serve that a server in production may need.
type operatorFlags struct {
	ACME          string `name:"acme" group:"TLS" help:"Get and renew certificates for --origin and --admin-origin from Let's Encrypt, whose terms this accepts." placeholder:"EMAIL"`
	ACMEDirectory string `name:"acme-directory" group:"TLS" help:"Another ACME authority." placeholder:"URL"`
	ACMERoots     string `name:"acme-roots" group:"TLS" help:"The PEM roots of that authority's own HTTPS, if it is private." type:"path" placeholder:"FILE"`

	TLSCert      string `name:"tls-cert" and:"tls" group:"TLS" help:"A PEM certificate chain for both listeners. A renewed one is picked up." type:"path" placeholder:"FILE"`
	TLSKey       string `name:"tls-key" and:"tls" group:"TLS" help:"Its key." type:"path" placeholder:"FILE"`
	AdminTLSCert string `name:"admin-tls-cert" and:"admin-tls" group:"TLS" help:"A certificate chain for the admin listener alone." type:"path" placeholder:"FILE"`
	AdminTLSKey  string `name:"admin-tls-key" and:"admin-tls" group:"TLS" help:"Its key." type:"path" placeholder:"FILE"`
	BehindProxy  bool   `group:"TLS" help:"A proxy in front does TLS, so the admin listener may be on any address without."`

	DiskReserve  byteSize `group:"Limits" help:"The free space below which deliveries get 503. The default is a tenth of the disk, from 256MiB to 1GiB." placeholder:"SIZE"`
	MaxBacklog   int      `group:"Limits" help:"The number of queued deliveries at which new ones get 503." default:"1000000"`
	MemoryBudget byteSize `group:"Limits" help:"The memory of all runs together." default:"1GiB"`

	// No variable sets this, since one that was left in place would accept the next loss too.
	AcceptLoss bool `help:"If the log has lost events, go on from what is whole, and record the loss." env:"-"`

	masterKeyFlag
	logFlags
}

func checkMemoryBudget(budget byteSize) error {
	if budget < sandbox.MinMemoryBudget {
		return fmt.Errorf("--memory-budget must be at least %dMiB", sandbox.MinMemoryBudget>>20)
	}
	return nil
}

// configure adds the flags to a server's Config.
func (f *operatorFlags) configure(config server.Config) (_ server.Config, err error) {
	if f.MaxBacklog < 1 {
		return config, errors.New("--max-backlog must be above zero")
	}
	if err := checkMemoryBudget(f.MemoryBudget); err != nil {
		return config, err
	}
	config.ACME = acme.Config{Email: f.ACME, Directory: f.ACMEDirectory, RootsFile: f.ACMERoots}
	config.TLS = server.TLSFiles{Cert: f.TLSCert, Key: f.TLSKey}
	config.AdminTLS = server.TLSFiles{Cert: f.AdminTLSCert, Key: f.AdminTLSKey}
	config.BehindProxy, config.MaxBacklog, config.MemoryBudget = f.BehindProxy, f.MaxBacklog, int(f.MemoryBudget)
	config.Store.DiskReserve, config.Store.AcceptLoss = uint64(f.DiskReserve), f.AcceptLoss
	if config.Store.MasterKey, err = f.masterKey(); err != nil || f.MasterKeyFile == "" {
		return config, err
	}
	inside := eventstore.MasterKeyPath(config.Store.Dir)
	if _, err := os.Stat(inside); err == nil && inside != f.MasterKeyFile {
		config.Logger.Warn("the data directory still holds a master key: delete it to keep the key apart from the data", "file", inside)
	}
	return config, nil
}

type masterKeyFlag struct {
	MasterKeyFile string `help:"The master key's file, if it is held outside the data directory." type:"path" placeholder:"FILE"`
}

// masterKey returns nil without the flag.
func (f masterKeyFlag) masterKey() ([]byte, error) {
	if f.MasterKeyFile == "" {
		return nil, nil
	}
	key, err := readMasterKey(f.MasterKeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: move keys/master there from the data directory or, for a new one, run `openssl rand -hex 32 > %s`", err, f.MasterKeyFile)
	}
	return key, err
}

func readMasterKey(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, 1<<10))
	if err != nil {
		return nil, err
	}
	key, err := eventstore.ParseMasterKey(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

type logFlags struct {
	LogFormat string     `group:"Logging" help:"text or json." enum:"text,json" default:"text"`
	LogLevel  slog.Level `group:"Logging" help:"debug, info, warn or error." default:"info"`
}

func (f logFlags) logger() *slog.Logger {
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: f.LogLevel}))
	}
	return newLogger(f.LogLevel)
}

// byteSize is a size on the command line, such as 512MiB or 2GB.
type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	size, err := domain.ParseSize(string(text))
	*s = byteSize(size)
	return err
}
