package domain

import (
	"strings"

	"github.com/dustin/go-humanize"
)

// ParseSize reads a number of bytes as a person writes it, such as 512MiB or 2GB.
func ParseSize(text string) (int64, error) {
	written := strings.ToUpper(strings.TrimSpace(text))
	if strings.TrimRight(written, "KMGT") != written {
		written += "I" // 512M is 512MiB, as it is for systemd and Docker.
	}
	size, err := humanize.ParseBytes(written)
	if err != nil || size < 1 || size > 1<<60 {
		return 0, Invalid("%.50q is not a size such as 512MiB or 2GB", text)
	}
	return int64(size), nil
}
