package acme

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"go.uber.org/zap/zapcore"
)

// logCore passes certmagic's log on to the server's. All but its warnings and errors is for debugging.
type logCore struct{ logger *slog.Logger }

func levelOf(level zapcore.Level) slog.Level {
	switch {
	case level >= zapcore.ErrorLevel:
		return slog.LevelError
	case level == zapcore.WarnLevel:
		return slog.LevelWarn
	}
	return slog.LevelDebug
}

func attributes(fields []zapcore.Field) (pairs []any) {
	encoded := zapcore.NewMapObjectEncoder()
	for _, field := range fields {
		field.AddTo(encoded)
	}
	for _, name := range slices.Sorted(maps.Keys(encoded.Fields)) {
		pairs = append(pairs, name, encoded.Fields[name])
	}
	return pairs
}

// Enabled leaves out certmagic's own debugging, which has lines for every handshake.
func (c logCore) Enabled(level zapcore.Level) bool {
	return level >= zapcore.InfoLevel && c.logger.Enabled(context.Background(), levelOf(level))
}

func (c logCore) With(fields []zapcore.Field) zapcore.Core {
	return logCore{c.logger.With(attributes(fields)...)}
}

// Check drops the complaint about a challenge that nobody asked for, since any stranger can cause it.
func (c logCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if !c.Enabled(entry.Level) || entry.Message == "tls-alpn challenge" {
		return checked
	}
	return checked.AddCore(entry, c)
}

func (c logCore) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	c.logger.Log(context.Background(), levelOf(entry.Level), "ACME: "+entry.Message, attributes(fields)...)
	return nil
}

func (logCore) Sync() error { return nil }
