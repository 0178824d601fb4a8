package control

import (
	"crypto/hmac"
	"crypto/sha256"
	"strings"
)

// lasting returns 32 secret bytes for a new credential. They are random, unless the server has a Config.Seed: then they
// follow from that and from what they are for.
func (c *core) lasting(purpose ...string) [32]byte {
	if c.config.Seed == nil {
		return random32()
	}
	mac := hmac.New(sha256.New, c.config.Seed)
	mac.Write([]byte(strings.Join(purpose, "\x00")))
	return [32]byte(mac.Sum(nil))
}
