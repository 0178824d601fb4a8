package server_test

import (
	"testing"

	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }
