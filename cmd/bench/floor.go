package main

import (
	"crypto/hmac"
	"encoding/binary"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/gofiber/fiber/v2"

	"github.com/hookwell/hookwell/eventstore"
)

// floorCmd is the least that a durable receiver on these libraries can do: verify, encrypt, one synced write.
type floorCmd struct {
	Address string `arg:""`
}

func (c *floorCmd) Run() error {
	db, err := pebble.Open("floor", &pebble.Options{MemTableSize: 32 << 20, MemTableStopWritesThreshold: 4})
	if err != nil {
		return err
	}
	var position atomic.Uint64
	app := fiber.New(fiber.Config{DisableStartupMessage: true})
	app.Post("/", func(request *fiber.Ctx) error {
		body := request.BodyRaw()
		if !hmac.Equal([]byte(request.Get("X-Hub-Signature-256")), []byte(signature(body))) {
			return fiber.ErrUnauthorized
		}
		_, sealed := eventstore.SealBody(body)
		if err := db.Set(binary.BigEndian.AppendUint64(nil, position.Add(1)), sealed, pebble.Sync); err != nil {
			return err
		}
		return request.Status(fiber.StatusAccepted).SendString(`{"ok":true}`)
	})
	return app.Listen(c.Address)
}
